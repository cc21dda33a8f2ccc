#pragma once
#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {

/// Moves the nodes that cost least out of the blocks that are overloaded, for at most that many
/// rounds, or until none can go. With one load, of 1 for each node, one always can.
Task<> rebalance(Assignment& assignment, int rounds, std::uint64_t seed);

/// Gives each empty block a node of one that has several, as far as there are any.
Task<> fill_empty_blocks(Assignment& assignment);

}  // namespace rondo::graph::detail::mincut
