#pragma once
#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {

/// A limit on the moves out of each block, or into each.
struct Budget {
  Block Move::* block;
  Numbers amounts;
  /// Whether the move that crosses the limit is still made.
  bool covered = false;
};

/// Keeps the moves that the budget allows: those of all ranks by rising cost, and then by id. The
/// rows must rise. A move spends `spends(move)`, which is positive.
Task<> select_moves(Context& context, std::vector<Move>& moves, Budget budget,
                    std::function<std::int64_t(const Move&)> spends);

}  // namespace rondo::graph::detail::mincut
