#pragma once
#include <rondo/runtime/host/rank_status.hpp>

namespace rondo::tools {

/// What has been heard from one rank.
struct MonitoredRank {
  std::string host;
  std::optional<detail::RankStatus>
      earlier{};  ///< Rates are of the time since this, or since it began.
  std::optional<detail::RankStatus> latest{};
  bool is_fresh = false;  ///< Whether `latest` has come since the last view.
  std::string trouble{};  ///< Why it cannot be reached.
};

/// A table with a row for each rank, and a line on the straggler. Rows are cut at `width`.
std::string view_of(const std::map<int, MonitoredRank>& ranks, std::size_t width);

}  // namespace rondo::tools
