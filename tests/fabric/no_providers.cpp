// Takes the place of providers.cpp in a build without libfabric.
#include <cstdlib>
#include <stdexcept>

#include "fabric/providers.hpp"
#include "support/skip.hpp"

namespace rondo::test {
namespace {

constexpr const char* kNoFabric = "this build has no libfabric";

}  // namespace

std::vector<std::string> fabric_providers() {
  if (std::getenv("RONDO_SHARED") != nullptr) throw std::runtime_error(kNoFabric);
  skip(std::string("on the fabric: ") + kNoFabric);
  return {};
}

void use_provider(const std::string& /*name*/) { throw std::runtime_error(kNoFabric); }

}  // namespace rondo::test
