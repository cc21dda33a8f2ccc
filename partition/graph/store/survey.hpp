#pragma once
// What can be worked out from the arrays of parts.
#include <rondo/partition/graph/store.hpp>

#include <functional>

namespace rondo::graph::detail {

/// Fills in the edges, the cut and the halo.
void count_edges(const Part& part, PartStatistics& sizes);
/// Nothing if the nodes have no mask of one number each.
std::optional<std::int64_t> training_nodes(const NodePart& nodes);
/// The owners of one type's nodes in the order of their names, which rise within each part.
TableBook merge_names(int parts, const std::function<NodePart(int part)>& load);

}  // namespace rondo::graph::detail
