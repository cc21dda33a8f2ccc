#pragma once
// Glow's partitioner, as the baseline. It takes as many devices as it likes, the largest first, so
// what it gives may not fit those that there are.
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

/// Fills parts with whole levels, counted back from the graph's ends. A level that is too big for a
/// device is spread over parts of its own. Gives nothing if a step does not fit by itself.
std::optional<Assignment> fill_levels(const Problem& problem);

/// Moves each step into the part that makes all its inputs, if it fits, no constant is duplicated
/// and that part sends no more than before. Then merges each part into one that takes all it sends.
Assignment move_and_combine(const Problem& problem, const Assignment& levels);

}  // namespace rondo::dag::detail
