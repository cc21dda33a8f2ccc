#pragma once
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>

namespace rondo::graph::detail::mincut {

/// The level that has a node for each cluster of `fine`. `clusters` has a label for each row, and
/// is left with the row's id in the new level.
Task<Level> contract(Context& context, const Level& fine, std::vector<Node>& clusters);

}  // namespace rondo::graph::detail::mincut
