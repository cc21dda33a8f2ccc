#pragma once
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>
#include <rondo/partition/graph/cut/mincut/refinement/quota.hpp>

namespace rondo::graph::detail::mincut {

using Block = std::uint16_t;

struct Move {
  Node row;
  Block from;
  Block to;
  /// Where not all moves can be made, the lowest go first.
  float cost = 0;
};

/// The weight of one node's arcs into each block.
class Connections {
 public:
  explicit Connections(std::size_t blocks) : weights_(blocks) {}

  /// Calls `use()` while `to` answers for these neighbours.
  template <class Use>
  void with(const Neighbours<Block>& neighbours, Use use) {
    neighbours.each([to = weights_.data()](Block block, Weight weight) { to[block] += weight; });
    use();
    for (const Block block : neighbours.values) weights_[block] = 0;
  }
  std::int64_t to(Block block) const { return weights_[block]; }
  /// The same, but 0 from the second time on.
  std::int64_t take(Block block) { return std::exchange(weights_[block], 0); }

 private:
  Numbers weights_;
};

/// Which block each node of a level is in, with all that follows from it, kept up as nodes move.
class Assignment {
 public:
  /// What a node would gain by its best move, as of the last look at its neighbours. With no other
  /// block near, the target is its own.
  struct Standing {
    float gain = 0;
    float inside = 0;
    Block target = 0;
  };
  /// The lower, the better.
  struct Score {
    double overload = 0;
    /// The blocks that have under half of their share.
    int starved = 0;
    std::int64_t cut = 0;
    auto operator<=>(const Score&) const = default;
  };

  /// `parts` says how many each block is to become, and `own` has each row's block. Each block may
  /// exceed its share by `leeway`, if that is more than the quota allows.
  Assignment(Context& context, const Level& level, const Quota& quota,
             const std::vector<int>& parts, const Numbers& leeway);
  Task<> start(std::vector<Block> own);
  /// The rows must rise.
  Task<> move(std::span<const Move> moves);

  /// Looks again at each node whose move might now lose no more than that share of `inside`. Most
  /// neighbours of a node that has moved are so firmly in their blocks that this spares them.
  void refresh(float share);

  int blocks() const noexcept { return static_cast<int>(floors_.size()); }
  Block block_of(Node row) const { return by_index_[level.index_of(row)]; }
  const std::vector<Block>& by_index() const noexcept { return by_index_; }
  std::vector<Block> own_blocks() const;
  const Standing& standing(Node row) const { return standings_[row]; }
  /// The most that a node might gain now.
  float best_case(Node row) const {
    return standings_[row].gain + 2 * static_cast<float>(unrest_[level.index_of(row)]);
  }
  /// Whether a node has a neighbour in another block, or may have by now.
  bool is_on_border(Node row) const {
    const bool has_target = standings_[row].target != block_of(row);
    const bool is_stale = unrest_[level.index_of(row)] != 0;
    return has_target || is_stale;
  }
  std::int64_t load(int block, int constraint) const {
    return loads_[std::size_t(block) * quota.constraints() + constraint];
  }
  /// It is negative if the block is overloaded.
  std::int64_t room(int block, int constraint) const {
    return caps_[std::size_t(block) * quota.constraints() + constraint] - load(block, constraint);
  }
  Score score() const;

  Context& context;
  const Level& level;
  const Quota& quota;

 private:
  /// Works out the standing of `row`, while `connections_` are its own.
  void appraise(Node row, const Neighbours<Block>& neighbours);
  /// Adds all ranks' changes to the loads and to the cut.
  Task<> settle(Numbers changes, std::int64_t more_cut);

  std::vector<Block> by_index_;
  std::vector<Standing> standings_;
  /// By index: the weight of the arcs to neighbours that have moved since the last look.
  std::vector<Weight> unrest_;
  Connections connections_;
  /// By block, and then by constraint.
  Numbers loads_;
  Numbers caps_;
  std::vector<double> floors_;
  /// Each edge counts twice.
  std::int64_t cut_ = 0;
};

}  // namespace rondo::graph::detail::mincut
