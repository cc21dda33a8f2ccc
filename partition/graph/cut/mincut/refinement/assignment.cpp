#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {
namespace {

struct Unrest {
  Node id;
  Weight weight;
};

}  // namespace

Assignment::Assignment(Context& context, const Level& level, const Quota& quota,
                       const std::vector<int>& parts, const Numbers& leeway)
    : context(context), level(level), quota(quota), connections_(parts.size()) {
  for (const int count : parts) {
    floors_.push_back(quota.share(count, 0) / 2);
    for (int i = 0; i < quota.constraints(); ++i) {
      const auto share = static_cast<std::int64_t>(quota.share(count, i));
      caps_.push_back(std::max(quota.cap(count, i), share + leeway[i]));
    }
  }
  loads_.resize(caps_.size());
}

Task<> Assignment::start(std::vector<Block> own) {
  Numbers loads(loads_.size());
  co_await context.step([&] {
    by_index_.resize(level.ids.size());
    std::ranges::copy(own, level.own(by_index_).begin());
    standings_.resize(own.size());
    unrest_.resize(level.ids.size());
    for (Node row = 0; row < own.size(); ++row) {
      std::int64_t* sum = &loads[std::size_t{own[row]} * quota.constraints()];
      for (const std::int64_t load : level.graph.load(row)) *sum++ += load;
    }
  });
  co_await level.fill_halo(context, by_index_);
  std::int64_t cut = 0;
  co_await context.step([&] {
    level.for_all_rows(by_index_, [&](Node row, const Neighbours<Block>& neighbours) {
      connections_.with(neighbours, [&] { appraise(row, neighbours); });
      neighbours.each([&, block = block_of(row)](Block other, Weight weight) {
        cut += weight * Weight{other != block};
      });
    });
  });
  co_await settle(std::move(loads), cut);
}

// Twice the change in the cut is what the moves would lose among the neighbours as they were, and
// what they would among the neighbours as they are afterwards.
Task<> Assignment::move(std::span<const Move> moves) {
  Numbers changes(loads_.size());
  std::int64_t more_cut = 0;
  std::vector<Node> rows;
  const auto for_moves = [&](auto also) {
    const Move* move = moves.data();
    level.graph.for_rows(rows, by_index_, [&](Node row, const Neighbours<Block>& neighbours) {
      connections_.with(neighbours, [&] {
        more_cut += connections_.to(move->from) - connections_.to(move->to);
        also(row, neighbours);
      });
      ++move;
    });
  };
  const auto disturb = [&](Node index, Weight weight) {
    unrest_[index] = saturated(std::int64_t{unrest_[index]} + weight);
  };
  const auto make = [&](Outbox<Unrest>& outbox) {
    for (const Move& move : moves) rows.push_back(move.row);
    for_moves([&](Node row, const auto&) { level.graph.for_arcs(row, disturb); });
    for (const Move& move : moves) {
      by_index_[level.index_of(move.row)] = move.to;
      for (int i = 0; i < quota.constraints(); ++i) {
        changes[std::size_t{move.from} * quota.constraints() + i] -= level.graph.load(move.row)[i];
        changes[std::size_t{move.to} * quota.constraints() + i] += level.graph.load(move.row)[i];
      }
    }
    for (int rank = 0; rank < context.size() && !moves.empty(); ++rank) {
      if (rank == context.rank()) continue;
      for (std::int64_t index = level.known.begin(rank), end = level.known.end(rank); index < end;
           ++index) {
        if (unrest_[index] != 0)
          outbox[rank].push_back({level.ids[index], std::exchange(unrest_[index], 0)});
      }
    }
  };
  co_await exchange<Unrest>(context, make, [&](std::span<const Unrest> news) {
    for (const auto [id, weight] : news) disturb(level.index_of(level.row_of(id)), weight);
  });
  co_await level.update_halo(context, by_index_, rows);
  co_await context.step([&] {
    for_moves([&](Node row, const Neighbours<Block>& neighbours) { appraise(row, neighbours); });
  });
  co_await settle(std::move(changes), more_cut);
}

void Assignment::refresh(float share) {
  std::vector<Node> rows;
  for (Node row = 0; row < level.graph.rows(); ++row) {
    const bool is_stale = unrest_[level.index_of(row)] != 0;
    const bool may_move = -best_case(row) <= share * standings_[row].inside;
    if (is_stale && may_move) rows.push_back(row);
  }
  level.graph.for_rows(rows, by_index_, [&](Node row, const Neighbours<Block>& neighbours) {
    connections_.with(neighbours, [&] { appraise(row, neighbours); });
  });
}

void Assignment::appraise(Node row, const Neighbours<Block>& neighbours) {
  const Block own = block_of(row);
  // Ties are broken another way for each node.
  const std::uint32_t salt = level.id_of(row) * 0x9E3779B1U >> 16;
  std::int64_t best = own ^ salt;
  for (const Block block : neighbours.values) {
    const std::int64_t merit =
        std::int64_t{saturated(connections_.to(block))} << 16 | (block ^ salt);
    best = std::max(best, merit * std::int64_t{block != own});
  }
  const std::int64_t inside = connections_.to(own);
  standings_[row] = {static_cast<float>((best >> 16) - inside), static_cast<float>(inside),
                     static_cast<Block>(best ^ salt)};
  unrest_[level.index_of(row)] = 0;
}

Task<> Assignment::settle(Numbers changes, std::int64_t more_cut) {
  changes.push_back(more_cut);
  co_await context.world().allreduce(changes);
  cut_ += changes.back();
  for (std::size_t i = 0; i < loads_.size(); ++i) loads_[i] += changes[i];
}

std::vector<Block> Assignment::own_blocks() const {
  const auto first = by_index_.begin() + level.index_of(0);
  return {first, first + level.graph.rows()};
}

Assignment::Score Assignment::score() const {
  Score score{.cut = cut_};
  for (int block = 0; block < blocks(); ++block) {
    for (int i = 0; i < quota.constraints(); ++i) {
      score.overload += static_cast<double>(std::max(-room(block, i), 0L)) * quota.scales()[i];
    }
    score.starved += load(block, 0) < floors_[block] ? 1 : 0;
  }
  return score;
}

}  // namespace rondo::graph::detail::mincut
