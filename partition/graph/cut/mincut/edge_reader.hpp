#pragma once
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail::mincut {

/// The nodes of all types have one run of ids, type after type. This gives each type's first.
using Offsets = std::map<std::string, Node>;

/// Reads this rank's message edges of all types, a block at a time, as often as is wanted.
class EdgeReader {
 public:
  /// Refuses weights that are missing, negative or not finite, on every rank.
  static Task<EdgeReader> open(Context& context, const RawGraph& graph, const Offsets& offsets);

  /// Loads the next block, or that share of it. At the end it gives false, and starts again.
  bool next(int one_in = 1);

  bool is_weighted() const noexcept { return weighted_; }
  /// Whether the block's type lists each edge's reverse too.
  bool is_symmetric() const { return sets_[set_].edges->symmetric; }
  /// Whether an edge of the block will be stored at both ends' parts.
  bool is_mirrored() const { return sets_[set_].mirrored; }

  /// The block's sources and destinations, and their weights.
  std::array<std::vector<Node>, 2> ends;
  std::vector<Weight> weights;

 private:
  struct Set {
    EdgeType type;
    const EdgeSet* edges;
    std::array<Node, 2> offsets;
    bool mirrored;
    /// Which number of an edge's features is its weight.
    std::optional<std::size_t> feature;
  };

  Task<> choose_weights(Context& context, const RawGraph& graph);
  Task<> choose_scale(Context& context);
  /// Leaves the weights of those edges in `reals_`.
  void read_reals(const Set& set, std::int64_t first, std::int64_t count);

  std::vector<Set> sets_;
  bool weighted_ = false;
  /// Weights are multiplied by 2 to this power, and rounded.
  int exponent_ = 0;
  std::size_t set_ = 0;
  std::int64_t row_ = 0;
  ByteVector buffer_;
  std::vector<double> reals_;
};

}  // namespace rondo::graph::detail::mincut
