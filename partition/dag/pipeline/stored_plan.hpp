#pragma once
#include <rondo/partition/dag/value.hpp>

#include <optional>
#include <set>

namespace rondo::dag::detail {

/// What a pipeline needs of plan.json.
struct StoredPlan {
  struct Part {
    /// Throws `Code::bad_input` unless its files are those that were written with the plan.
    void check_files() const;

    std::filesystem::path file;
    std::map<std::filesystem::path, std::string> checksums;  ///< Release 0.1.0 wrote none.
    int device = 0;
    /// How many more batches' inputs and outputs fit its device, beside the one that is counted.
    std::optional<std::uint64_t> spare_batches;
    std::map<std::string, int> makers;  ///< Of the inputs that come from other parts.
    std::set<std::string> shape_only;   ///< The inputs whose elements it never reads.
    std::set<std::string> results;
    std::vector<std::string> operations;
  };

  /// Throws `Code::bad_input`.
  static StoredPlan read(const std::filesystem::path& folder);
  /// For each part, its place in a group of `ranks`.
  std::vector<int> places(int ranks) const;

  std::vector<Part> parts;
  std::map<std::string, std::int64_t> fixed_inputs;
  std::set<std::string> unused_inputs;
  std::uint64_t fingerprint = 0;
};

}  // namespace rondo::dag::detail
