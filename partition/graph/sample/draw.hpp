#pragma once
#include <rondo/partition/graph/sample/catalog.hpp>

namespace rondo::graph::detail {

/// How the edges of one type are drawn in one hop.
struct DrawRule {
  std::size_t relation = 0;
  /// -1 for all.
  int fanout = 0;
  bool replace = false;
  /// Which element of an edge's features is its weight.
  std::optional<std::size_t> weight;
  std::uint64_t seed = 0;
};

/// The edges that were drawn for some nodes. Those of the i-th end at `ends[i]`.
struct Drawn {
  Numbers ends;
  /// Both as ids in the whole graph.
  Numbers sources;
  Numbers edges;
};

/// Draws among the edges that lead to each of `nodes`, which are in `part`. What a node gets
/// depends only on its id, its edges and the rule. Throws `Code::bad_input` for a wrong weight or
/// CSR.
Drawn draw_edges(const Catalog& catalog, int part, const DrawRule& rule,
                 std::span<const NodeId> nodes);

}  // namespace rondo::graph::detail
