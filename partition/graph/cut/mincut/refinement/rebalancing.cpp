#include <rondo/partition/graph/cut/mincut/refinement/rebalancing.hpp>
#include <rondo/partition/graph/cut/mincut/refinement/selection.hpp>

#include <cmath>

namespace rondo::graph::detail::mincut {
namespace {

/// Finds the best way out for each node of the blocks that have too much of one load.
class Relief {
 public:
  Relief(const Assignment& assignment, int constraint, std::uint64_t seed)
      : assignment_(assignment),
        graph_(assignment.level.graph),
        constraint_(constraint),
        seed_(seed),
        connections_(assignment.blocks()) {
    for (int block = 0; block < assignment.blocks(); ++block) {
      excess.push_back(std::max(-assignment.room(block, constraint), 0L));
      room.push_back(std::max(assignment.room(block, constraint), 0L));
    }
    by_room_ = RangeBook::of_sizes(room);
    roomiest_ = static_cast<Block>(std::ranges::max_element(room) - room.begin());
  }

  bool is_called_for() const { return std::ranges::max(excess) > 0 && by_room_.total() > 0; }

  /// How much of a block's load is worth a closer look: that many times its excess, and as much
  /// more as costs little.
  std::int64_t shortlist(int block, int times) const {
    constexpr double kFreeArcs = 1 << 17;
    const double share = std::min(1.0, kFreeArcs / static_cast<double>(assignment_.level.arcs + 1));
    return excess[block] * times + std::llround(share * assignment_.load(block, constraint_));
  }

  /// Moves that could help, at the least that each might cost. They are those of all nodes on a
  /// border, and of a sample of the rest.
  std::vector<Move> guesses() const {
    Numbers chances;
    for (int block = 0; block < assignment_.blocks(); ++block) {
      const double load = std::max<double>(assignment_.load(block, constraint_), 1);
      chances.push_back(std::llround(std::min(shortlist(block, 64) / load, 1.0) * 0x1p32));
    }
    std::vector<Move> moves;
    for (Node row = 0; row < graph_.rows(); ++row) {
      const Block from = assignment_.block_of(row);
      const Node lot = (assignment_.level.id_of(row) + static_cast<Node>(seed_)) * 0x9E3779B1U;
      const bool is_overloaded = excess[from] > 0;
      const bool is_on_border = assignment_.is_on_border(row);
      const bool is_drawn = lot < chances[from];
      if (!is_overloaded || !(is_on_border || is_drawn)) continue;
      if (graph_.load(row)[constraint_] == 0) continue;
      Move move{row, from, from};
      const float gain = assignment_.best_case(row);
      if (consider(move, roomiest_, gain) ||
          consider(move, assignment_.standing(row).target, gain) ||
          consider(move, drawn_for(row), gain)) {
        moves.push_back(move);
      }
    }
    return moves;
  }

  /// Replaces guesses by the best moves of their nodes.
  void work_out(std::vector<Move>& moves) {
    std::vector<Node> rows;
    for (const Move& move : moves) rows.push_back(move.row);
    moves.clear();
    graph_.for_rows(rows, assignment_.by_index(),
                    [&](Node row, const Neighbours<Block>& neighbours) {
                      const Block from = assignment_.block_of(row);
                      Move move{row, from, from};
                      connections_.with(neighbours, [&] {
                        const auto inside = static_cast<double>(connections_.to(from));
                        for (const Block to : neighbours.values) {
                          const std::int64_t weight = connections_.take(to);
                          if (std::min(weight, room[to]) > 0)
                            consider(move, to, static_cast<double>(weight) - inside);
                        }
                        if (move.to != from || consider(move, drawn_for(row), -inside) ||
                            consider(move, roomiest_, -inside)) {
                          moves.push_back(move);
                        }
                      });
                    });
  }

  Numbers excess;
  Numbers room;

 private:
  /// By how much the overload falls, in units of this load. Other loads may get worse, if by less,
  /// and are mended in their turn: that is how full blocks trade dense nodes for sparse ones.
  double benefit(Node row, Block from, Block to) const {
    const auto load = graph_.load(row);
    if (room[to] < load[constraint_]) return 0;
    auto sum = static_cast<double>(std::min(load[constraint_], excess[from]));
    if (load.size() == 1) return sum;
    // It is judged as one of as many such nodes as it takes.
    const double alike = std::max(1.0, std::min(excess[from], room[to]) / sum);
    const std::vector<double>& scales = assignment_.quota.scales();
    for (int i = 0; i < std::ssize(load); ++i) {
      if (i == constraint_) continue;
      const auto own = static_cast<double>(load[i]);
      const double mended = std::clamp(-assignment_.room(from, i) / alike, 0.0, own);
      const double caused = std::clamp(own - assignment_.room(to, i) / alike, 0.0, own);
      sum += (mended - caused) * scales[i] / scales[constraint_];
    }
    return sum;
  }

  /// Gives whether it would help to go there, and makes that the move unless it has a better one.
  bool consider(Move& move, Block to, double gain) const {
    const double good = benefit(move.row, move.from, to);
    if (good <= 0) return false;
    // Of two moves that gain nothing, the one that does more good goes first.
    const auto cost = static_cast<float>(gain > 0 ? -gain * good : (0.5 - gain) / good);
    if (move.to == move.from || std::pair(cost, to) < std::pair(move.cost, move.to)) {
      move.to = to;
      move.cost = cost;
    }
    return true;
  }

  /// For a node with no room nearby: a block, by how much room it has.
  Block drawn_for(Node row) const {
    const std::uint64_t lot = hash(seed_, assignment_.level.id_of(row)) % by_room_.total();
    return static_cast<Block>(by_room_.owner(static_cast<std::int64_t>(lot)));
  }

  const Assignment& assignment_;
  const Graph& graph_;
  int constraint_;
  std::uint64_t seed_;
  Connections connections_;
  RangeBook by_room_;
  Block roomiest_;
};

/// Gives whether any node moved.
Task<bool> relieve(Assignment& assignment, int constraint, std::uint64_t seed) {
  Context& context = assignment.context;
  Relief relief(assignment, constraint, seed);
  if (!relief.is_called_for()) co_return false;
  std::vector<Move> moves;
  co_await context.step([&] { moves = relief.guesses(); });
  const auto load = [&](const Move& move) {
    return assignment.level.graph.load(move.row)[constraint];
  };
  const Budget leaving{&Move::from, relief.excess, true};
  const Budget arriving{&Move::to, relief.room};
  Budget shortlist{&Move::from, {}, true};
  for (int block = 0; block < assignment.blocks(); ++block) {
    shortlist.amounts.push_back(relief.shortlist(block, 4));
  }
  co_await select_moves(context, moves, shortlist, load);
  co_await context.step([&] { relief.work_out(moves); });
  co_await select_moves(context, moves, leaving, load);
  co_await select_moves(context, moves, arriving, load);
  if (co_await context.sum(std::ssize(moves)) == 0) co_return false;
  co_await assignment.move(moves);
  co_return true;
}

}  // namespace

Task<> rebalance(Assignment& assignment, int rounds, std::uint64_t seed) {
  for (bool moved = true; moved && rounds > 0; --rounds) {
    moved = false;
    for (int constraint = 0; constraint < assignment.quota.constraints(); ++constraint) {
      if (co_await relieve(assignment, constraint, hash(seed, rounds))) moved = true;
    }
  }
}

Task<> fill_empty_blocks(Assignment& assignment) {
  Context& context = assignment.context;
  const Node rows = assignment.level.graph.rows();
  Budget spare{&Move::from, Numbers(assignment.blocks())};
  for (Node row = 0; row < rows; ++row) ++spare.amounts[assignment.block_of(row)];
  co_await context.world().allreduce(spare.amounts);
  std::vector<Block> empty;
  for (int block = 0; block < assignment.blocks(); ++block) {
    if (spare.amounts[block]-- == 0) empty.push_back(static_cast<Block>(block));
  }
  if (empty.empty()) co_return;

  std::vector<Move> moves;
  co_await context.step([&] {
    for (Node row = 0; row < rows; ++row) {
      moves.push_back({row, assignment.block_of(row), 0, assignment.standing(row).inside});
    }
  });
  const auto one = [](const Move&) { return std::int64_t{1}; };
  const Budget wanted{&Move::to, Numbers(1, std::ssize(empty))};
  co_await select_moves(context, moves, spare, one);
  co_await select_moves(context, moves, wanted, one);
  const RangeBook shares = co_await context.book_of(std::ssize(moves));
  for (std::size_t i = 0; i < moves.size(); ++i)
    moves[i].to = empty[shares.begin(context.rank()) + i];
  co_await assignment.move(moves);
}

}  // namespace rondo::graph::detail::mincut
