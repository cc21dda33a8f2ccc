#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/runtime/time.hpp>

#include <memory>
#include <span>
#include <string>

namespace rondo::graph {

namespace detail {
class MemoryArray;
class Partitioner;
}  // namespace detail

/// Where one rank's time went. A pass includes waiting for the slowest rank.
struct Timings {
  Duration reading{};    ///< Parsing the files, or checking the edges.
  Duration numbering{};  ///< Giving the names their ids.
  Duration placing{};    ///< Counting, sending and writing the edges and the names.
};

/// What a partitioning came to. The books are the same on every rank, and part K is rank K's.
struct Summary {
  RangeBook nodes;
  /// An edge's id is its place in its part, counted on from the parts before.
  RangeBook edges;
  Timings timings;
};

/// One rank's part of a graph, in memory. Copies share the arrays, which never change, and spans
/// last as long as any copy does.
class Part {
 public:
  /// Which part this is.
  int index() const noexcept { return index_; }
  const RangeBook& nodes() const noexcept { return summary_.nodes; }
  const RangeBook& edges() const noexcept { return summary_.edges; }
  const Timings& timings() const noexcept { return summary_.timings; }

  /// The ends of this part's edges, in input order, as ids in the whole graph.
  std::span<const NodeId> sources() const;
  std::span<const NodeId> destinations() const;
  /// What the input called a node, in UTF-8. Throws `Code::invalid_argument` if the node is not in
  /// this part; `names_of` finds any.
  std::string name(NodeId node) const;

 private:
  friend class detail::Partitioner;
  Part() = default;

  int index_ = 0;
  Summary summary_;
  std::shared_ptr<const detail::MemoryArray> edge_index_;
  std::shared_ptr<const detail::MemoryArray> node_names_;
};

}  // namespace rondo::graph
