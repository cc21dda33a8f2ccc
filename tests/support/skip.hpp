#pragma once
#include <string>

namespace rondo::test {

/// Reports the current test as skipped, in a line that `./x test` repeats at its end. The caller
/// then returns.
void skip(const std::string& reason);

}  // namespace rondo::test
