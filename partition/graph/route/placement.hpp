#pragma once
#include <rondo/partition/graph/intake/raw_graph.hpp>
#include <rondo/partition/graph/route/shipment.hpp>

namespace rondo::graph::detail {

/// Which end of an edge decides its part.
std::size_t deciding_end(const EdgeType& type, End by);
/// The edges as they are sent.
Table table_of(const EdgeType& type, EdgeSet edges, End by);

/// Fills the arrays of this rank's parts, and uses up the input as it goes.
class Placement {
 public:
  /// `books` has the book of each node type.
  Placement(Team& team, Outputs& outputs, const std::map<std::string, RangeBook>& books);

  /// Puts rows in id order. It fails every rank if a node has none, or two. Names must come first.
  Task<> place_nodes(const std::string& type, NodeTable& rows);
  /// Gives the edge book.
  Task<RangeBook> place_edges(const EdgeType& type, EdgeSet& edges);

 private:
  struct Arrivals;
  void check_arrivals(const std::string& type, const NodeTable& rows, const Shipment& shipment,
                      int part, const Arrivals& arrivals) const;
  void add_csr(const EdgeType& type, int part);

  Team& team_;
  Outputs& outputs_;
  const std::map<std::string, RangeBook>& books_;
  RangeBook hosts_;
  int first_part_;
  int end_part_;
};

}  // namespace rondo::graph::detail
