#pragma once
#include <rondo/partition/graph/route/numbered_graph.hpp>
#include <rondo/partition/graph/route/team.hpp>

namespace rondo::graph::detail {

/// Makes this rank's array of that name and layout, on disk or in memory. It may block.
using ArrayFactory = std::function<std::shared_ptr<ArrayWriter>(const std::string&, const Layout&)>;

inline constexpr std::string_view kEdgeIndex = "edge_index";
inline constexpr std::string_view kNodeNames = "node_names";

/// Sends each edge to the owner of its node, where edges end up in input order, and gives the
/// edge book. It reads the edges twice: to count them, and to send them.
Task<RangeBook> place_edges(Team& team, EdgeSource& edges, const RangeBook& nodes,
                            const ArrayFactory& make_array);

/// Sends each name to the owner of its node.
Task<> place_names(Team& team, const NameShare& names, const RangeBook& nodes,
                   const ArrayFactory& make_array);

}  // namespace rondo::graph::detail
