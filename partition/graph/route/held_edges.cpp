#include <rondo/partition/graph/route/held_edges.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {

void HeldEdges::check(int rank) const {
  const auto& [num_nodes, sources, destinations] = edges_;
  if (sources.size() != destinations.size()) {
    throw Error(Code::bad_input, fmt::format("rank {} has {} sources but {} destinations", rank,
                                             sources.size(), destinations.size()));
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (std::min(sources[i], destinations[i]) >= 0 &&
        std::max(sources[i], destinations[i]) < num_nodes) {
      continue;
    }
    throw Error(Code::bad_input,
                fmt::format("edge {} of rank {} runs from {} to {}, but there are only {} nodes", i,
                            rank, sources[i], destinations[i], num_nodes));
  }
}

std::size_t HeldEdges::blocks() const {
  return (edges_.sources.size() + kBlockEdges - 1) / kBlockEdges;
}

std::span<const NodeId> HeldEdges::read(std::size_t block, End end,
                                        std::vector<NodeId>& /*buffer*/) {
  const auto rest = std::span(end == End::source ? edges_.sources : edges_.destinations)
                        .subspan(block * kBlockEdges);
  return rest.first(std::min(rest.size(), kBlockEdges));
}

}  // namespace rondo::graph::detail
