#pragma once
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/shipment.hpp>

#include <list>

namespace rondo::graph::detail {

/// The edges as they are sent.
Table table_of(const EdgeType& type, EdgeSet edges, End by);

/// Fills the arrays of this rank's parts, and uses up the input as it goes.
class Placer {
 public:
  /// `books` has the book of each node type.
  Placer(Context& context, Outputs& outputs, const std::map<std::string, RangeBook>& books);

  /// Each of these counts a table and makes its arrays. `rows` must last until it is placed, and
  /// names must come first.
  Task<> add_nodes(const std::string& type, NodeTable& rows);
  /// Gives the edge book.
  Task<RangeBook> add_edges(const EdgeType& type, EdgeSet& edges);
  /// Places the tables added since the last call, with the rows of nodes in id order. It fails
  /// every rank if a node has no row, or two.
  Task<> place();

 private:
  /// For rows that may come in any order: each one's node, and its line if it is from a file.
  struct Arrivals {
    Output ids;
    Output lines;
  };
  struct Pending {
    Shipment shipment;
    std::vector<Arrivals> arrivals;
    /// What a part still needs once its rows are there, if anything, and that in words.
    std::function<void(int part)> finish;
    std::string activity;
  };

  void check_arrivals(const std::string& type, const NodeTable& rows, const Shipment& shipment,
                      int part, const Arrivals& arrivals) const;
  void add_csr(const EdgeType& type, int part);

  Context& context_;
  Outputs& outputs_;
  const std::map<std::string, RangeBook>& books_;
  RangeBook hosts_;
  int first_part_;
  int end_part_;
  std::list<Pending> pending_;
};

}  // namespace rondo::graph::detail
