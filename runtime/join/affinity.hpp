#pragma once
#include <vector>

namespace rondo::detail {

/// Hardware threads, by the kernel's numbers, in rising order.
using Cpus = std::vector<int>;

/// Those that this thread may run on.
Cpus allowed_cpus();
/// Confines this thread, and all that it starts, to `cpus`. False, with `errno` set, if it cannot.
bool confine_to(const Cpus& cpus);

}  // namespace rondo::detail
