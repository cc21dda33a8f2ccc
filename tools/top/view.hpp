#pragma once
#include <rondo/runtime/host/watching.hpp>

namespace rondo::tools {

/// What has been heard from one rank.
struct Sighting {
  std::string host;
  std::optional<detail::Status>
      earlier{};  ///< Rates are of the time since this, or since it began.
  std::optional<detail::Status> latest{};
  bool is_fresh = false;  ///< Whether `latest` has come since the last view.
  std::string trouble{};  ///< Why it cannot be reached.
};

/// A table with a row for each rank, and a line on the straggler. Rows are cut at `width`.
std::string view_of(const std::map<int, Sighting>& ranks, std::size_t width);

}  // namespace rondo::tools
