#pragma once
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

struct Outcome {
  std::optional<Assignment> best;
  Score score = kNoPlan;
  std::uint64_t bound = 0;  ///< No plan costs less.
  bool proved = false;      ///< That `best` is the optimum, or without one, that no plan exists.
};

/// The default strategy. What it finds is no worse than `start`, if that fits. Tests turn off
/// `try_all_cuts`, to put the methods for big graphs through graphs whose optimum is known.
Outcome search(const Problem& problem, const std::optional<Assignment>& start,
               bool try_all_cuts = true);

}  // namespace rondo::dag::detail
