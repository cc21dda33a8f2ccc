#pragma once
#include <rondo/partition/graph/part.hpp>

namespace rondo::graph {

/// A sample's nodes of one type: the seeds as they were given, and then the new nodes of each hop.
/// Each array has a row for each.
struct SampledNodes {
  /// int64: their ids in the whole graph.
  Array nodes;
  /// How many are seeds, and how many each hop added.
  std::vector<std::int64_t> counts;
  /// Each is present if the parts have it.
  std::optional<Array> features;
  std::optional<Array> labels;
  std::map<std::string, Array> arrays;
  /// Present with `ServiceOptions::names`.
  std::optional<Array> names;
};

/// A sample's edges of one type, in the order of their destinations' rows, and so hop by hop.
struct SampledEdges {
  /// int64, 2 x E: the sources and the destinations, as rows of `SampledNodes`.
  Array index;
  /// int64: their places in the edge book.
  Array edges;
  /// How many each hop added. Empty for an induced subgraph.
  std::vector<std::int64_t> counts;
  /// Each is present if the parts have it.
  std::optional<Array> features;
  std::optional<Array> ids;
};

/// Some nodes and the edges that lead to them. It has every node type and every type of message
/// edges, even with no rows. Its arrays are its own, and outlive the job.
struct Subgraph {
  std::map<std::string, SampledNodes> node_types;
  std::map<EdgeType, SampledEdges> edge_types;

  /// These look up a type as `Part::nodes` and `Part::edges` do.
  const SampledNodes& nodes(std::string_view type = {}) const;
  const SampledEdges& edges(const EdgeType& type = {}) const;
};

/// How to sample.
struct SampleOptions {
  /// For each hop, how many of the edges that lead to each new node are drawn. -1 takes them all.
  std::vector<int> fanouts;
  /// Replaces `fanouts` for some types of edges. All lists have one length.
  std::map<EdgeType, std::vector<int>> fanouts_by_type;
  /// Whether an edge can be drawn again. A node that has any edge then gets its full fan-out.
  bool replace = false;
  /// The edge feature to which an edge's chance is proportional, by its label or by its number from
  /// 1. An edge of weight 0 is never taken. If empty, and in types that lack it, all are alike.
  std::string edge_weights;
  /// Gives all edges among the sampled nodes, in place of those that were drawn.
  bool induced = false;
};

/// What a rank's samples have needed from other ranks.
struct Traffic {
  /// The size of the ids and rows in its requests and in their answers.
  std::int64_t bytes = 0;
  /// The nodes and edges whose rows came from another rank, and those that the cache had.
  std::int64_t fetched_rows = 0;
  std::int64_t cached_rows = 0;
};

}  // namespace rondo::graph
