#pragma once
#include <rondo/runtime/task/host.hpp>

namespace rondo::detail {

/// As `Host::defer_termination`. The ranks of one process share the handler.
std::unique_ptr<Termination> defer_sigterm();

}  // namespace rondo::detail
