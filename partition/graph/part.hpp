#pragma once
#include <rondo/partition/graph/array.hpp>
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/edge_type.hpp>
#include <rondo/partition/graph/options.hpp>
#include <rondo/runtime/time.hpp>

#include <map>
#include <optional>
#include <span>
#include <string>

namespace rondo::graph {

/// Where one rank's time went. A pass includes waiting for the slowest rank.
struct Timings {
  Duration reading{};    ///< Parsing the files, or staging and checking the batches.
  Duration numbering{};  ///< Giving the names their ids, and choosing their parts.
  Duration placing{};    ///< Counting, sending and writing.
};

/// What a partitioning came to. The books are the same on every rank.
struct Summary {
  /// The end whose owner got each message edge.
  End by = End::source;
  /// By type. A homogeneous graph has one, "".
  std::map<std::string, RangeBook> nodes;
  /// An edge's id is its place in its part, counted on from the parts before.
  std::map<EdgeType, RangeBook> edges;
  /// All zero in what a `Store` gives.
  Timings timings;

  int parts() const noexcept { return nodes.empty() ? 0 : nodes.begin()->second.parts(); }
};

/// A part's nodes of one type. Each array has a row for each of them, in id order.
struct NodePart {
  RangeBook book;
  /// What the input called each node. It may be absent where that is the id.
  std::optional<Array> names;
  std::optional<Array> features;
  std::optional<Array> labels;
  /// The labels of the text columns that the features came from, if they had any.
  std::vector<std::string> feature_names;
  /// Any others, by the names that the input gave them.
  std::map<std::string, Array> arrays;
  /// If the labels were words, the word for each number.
  std::vector<std::string> class_names;
};

/// A part's edges of one type, grouped by the node that brought them here. All are int64.
struct Csr {
  /// The edges of the part's i-th node are those from `indptr[i]` up to `indptr[i + 1]`.
  Array indptr;
  /// Their other ends. With n nodes of that type in the part, j < n is the part's j-th, and any
  /// other j is `halo[j - n]`.
  Array indices;
  /// Their rows in `EdgePart::index` and `features`, which rise for each node.
  Array edges;
  /// The ids of the other ends that other parts own, sorted.
  Array halo;
};

/// A part's edges of one type, in input order.
struct EdgePart {
  RangeBook book;
  /// int64, 2 x E: the sources and the destinations, as ids in the whole graph.
  Array index;
  std::optional<Array> features;
  /// What `EdgeBatch::ids` gave.
  std::optional<Array> ids;
  /// With `PartitionOptions::csr`, for message edges.
  std::optional<Csr> csr;
  /// As for nodes.
  std::vector<std::string> feature_names;

  /// The two rows of `index`, which last as long as it does.
  std::span<const NodeId> sources() const { return index[0].values<NodeId>(); }
  std::span<const NodeId> destinations() const { return index[1].values<NodeId>(); }
};

/// One part of a graph. Every part has the same types and arrays, even if they have no rows.
/// Copies share the arrays.
struct Part {
  /// Which part this is.
  int index = 0;
  End by = End::source;
  std::map<std::string, NodePart> node_types;
  std::map<EdgeType, EdgePart> edge_types;
  /// All zero in what a `Store` gives.
  Timings timings;

  /// The defaults are the types of a homogeneous graph. Each throws `Code::invalid_argument` if the
  /// graph has no such type.
  const NodePart& nodes(std::string_view type = {}) const;
  const EdgePart& edges(const EdgeType& type) const;
  const EdgePart& edges(Role role = Role::message) const;
  /// What the input called a node, in UTF-8. Throws `Code::invalid_argument` if the node is not in
  /// this part; `fetch_names` finds any.
  std::string name(NodeId node, std::string_view type = {}) const;
};

}  // namespace rondo::graph
