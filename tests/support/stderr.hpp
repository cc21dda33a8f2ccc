#pragma once
#include <functional>
#include <string>

namespace rondo::test {

/// What this process writes to stderr during `action`.
std::string stderr_of(const std::function<void()>& action);

}  // namespace rondo::test
