#pragma once
#include <rondo/partition/graph/route/edge_source.hpp>
#include <rondo/partition/graph/store/array.hpp>

#include <functional>

namespace rondo::graph::detail {

/// The names of one run of ids. The runs of all ranks cover every id once, but need not be the
/// ranks' parts.
struct NameShare {
  ElementType type;  ///< The same on every rank.
  NodeId begin = 0;
  NodeId end = 0;
  /// Fills zeroed bytes with the names from an id on. It is asked for rising ids.
  std::function<void(NodeId, std::span<std::byte>)> encode;
};

/// What one rank holds of a graph once its nodes have ids, whatever it was read from.
struct NumberedGraph {
  std::int64_t num_nodes = 0;
  std::shared_ptr<EdgeSource> edges;
  NameShare names;
};

}  // namespace rondo::graph::detail
