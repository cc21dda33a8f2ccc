#pragma once
#include <optional>
#include <string>

namespace rondo::test {

/// The path of NAME in the folder of shared data, which lies beside the checkout unless
/// RONDO_SHARED says where it is:
///
///   const auto edges = shared_file("graphs/wiki-Vote.txt");
///   if (!edges) return;
///
/// Without that folder it returns nothing, and the test is reported as skipped, by name. It throws
/// instead if RONDO_SHARED is set, as it is in CI, or if the folder is there and the file is not.
std::optional<std::string> shared_file(const std::string& name);

}  // namespace rondo::test
