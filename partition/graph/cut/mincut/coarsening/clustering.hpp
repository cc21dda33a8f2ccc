#pragma once
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>

namespace rondo::graph::detail::mincut {

/// Groups the nodes of a level into small, well connected clusters, and gives each row the label of
/// its own, which is some id. `scales` are those of the loads.
Task<std::vector<Node>> find_clusters(Context& context, const Level& level,
                                      const std::vector<double>& scales, std::uint64_t seed);

}  // namespace rondo::graph::detail::mincut
