#pragma once
#include <rondo/partition/dag/search/cuts.hpp>

namespace rondo::dag::detail {

struct Series {
  std::optional<Assignment> assignment;
  Score score = kNoPlan;
  /// Nothing was left untried, so no series of these cuts within the ceiling is better.
  bool is_complete = false;
};

/// The dynamic program: the best series of `cuts` that costs at most `ceiling`. A part's memory and
/// the bytes that it receives depend on its own steps alone, so the best way to reach a cut serves
/// for all that follows. Where devices are few or differ, a cut keeps each way that is better in
/// its cost or in the devices that it leaves.
Series best_series(const Problem& problem, const Cuts& cuts, std::uint64_t ceiling, Effort& effort);

}  // namespace rondo::dag::detail
