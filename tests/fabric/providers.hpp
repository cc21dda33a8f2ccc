#pragma once
#include <string>
#include <vector>

namespace rondo::test {

/// The providers that the suites run on: real ones, and "demanding" (see demanding.hpp). Where
/// libfabric is missing there are none, and the tests say so, or fail if RONDO_SHARED is set.
std::vector<std::string> fabric_providers();
/// Has the ranks that start in this process from now on use that provider. FI_PROVIDER cannot, as
/// libfabric reads it only once.
void use_provider(const std::string& name);
/// libfabric's name for the provider last chosen.
const std::string& provider_in_use();

}  // namespace rondo::test
