// Jet (Gilbert, Madduri, Boman and Rajamanickam). All nodes that would gain by a move, or lose only
// a little, are candidates at once. Each is then judged again as if the better candidates around it
// had moved already, and moves if it loses nothing. Balance is ignored, and restored afterwards.
#include <rondo/partition/graph/cut/mincut/refinement/jet.hpp>
#include <rondo/partition/graph/cut/mincut/refinement/rebalancing.hpp>

namespace rondo::graph::detail::mincut {
namespace {

/// What a node is about to do.
struct Intent {
  float gain = 0;
  Block from = 0;
  Block to = 0;
};

class Jet {
 public:
  Jet(Assignment& assignment, std::uint64_t seed)
      : assignment_(assignment),
        context_(assignment.context),
        level_(assignment.level),
        seed_(seed) {}

  Task<> run(bool thorough) {
    co_await context_.step([&] { intents_.resize(level_.ids.size()); });
    co_await rebalance(assignment_, thorough ? kRoundsToBalance : 8 * kRoundsToMend, seed_);
    remember();
    co_await search(0.6F, thorough ? 8 : 4);
    if (!thorough) co_return;
    co_await search(0.3F, 8);
    co_await search(0, 8);
  }

 private:
  /// Rebalancing ends long before the first of these, unless loads are at odds.
  static constexpr int kRoundsToBalance = 256;
  static constexpr int kRoundsToMend = 4;
  /// Work is counted in the arcs of candidates, and in nodes.
  static constexpr std::int64_t kMillion = 1 << 20;

  void remember() {
    best_ = assignment_.score();
    best_blocks_ = assignment_.own_blocks();
  }

  /// `temperature` is the share of its weight inside its block that a candidate may lose. The
  /// search ends after `patience` iterations with no progress to speak of, or fewer if they are
  /// much work.
  Task<> search(float temperature, int patience) {
    moved_.clear();
    int fruitless = 0;
    std::int64_t work = 0;
    std::int64_t work_at_progress = 0;
    while (fruitless < patience && work - work_at_progress < 4 * kMillion &&
           work < 64 * kMillion + 4 * level_.arcs && best_ != Assignment::Score()) {
      const bool were_locked = co_await context_.sum(std::ssize(moved_)) > 0;
      const std::int64_t arcs = co_await find_candidates(temperature);
      if (temperature > 0 && arcs > 2 * kMillion) {
        temperature = 0;  // Shaking up so many nodes does not repay its time.
        continue;
      }
      co_await choose_moves();
      if (co_await context_.sum(std::ssize(moved_)) == 0 && !were_locked) break;
      co_await assignment_.move(moved_);
      co_await rebalance(assignment_, kRoundsToMend, ++seed_);
      ++fruitless;
      work += arcs + level_.nodes();

      const Assignment::Score score = assignment_.score();
      if (score >= best_) continue;
      if (score.overload < best_.overload * 0.9 || score.cut < best_.cut - best_.cut / 500) {
        fruitless = 0;
        work_at_progress = work;
      }
      remember();
    }
    if (assignment_.score() <= best_) co_return;
    std::vector<Move> back;
    co_await context_.step([&] {
      for (Node row = 0; row < level_.graph.rows(); ++row) {
        const Block block = assignment_.block_of(row);
        if (block != best_blocks_[row]) back.push_back({row, block, best_blocks_[row]});
      }
    });
    co_await assignment_.move(back);
  }

  /// The nodes in `moved_` sit out, so that none goes to and fro. Gives the arcs of all candidates.
  Task<std::int64_t> find_candidates(float temperature) {
    std::int64_t arcs = 0;
    co_await context_.step([&] {
      candidates_.clear();
      assignment_.refresh(temperature);
      const std::vector<Block>& blocks = assignment_.by_index();
      for (std::size_t i = 0; i < blocks.size(); ++i) intents_[i] = {0, blocks[i], blocks[i]};
      auto locked = moved_.begin();
      for (Node row = 0; row < level_.graph.rows(); ++row) {
        if (locked != moved_.end() && locked->row == row) {
          ++locked;
          continue;
        }
        const auto& [gain, inside, target] = assignment_.standing(row);
        Intent& intent = intents_[level_.index_of(row)];
        if (-gain > temperature * inside || target == intent.from) continue;
        intent = {gain, intent.from, target};
        arcs += level_.graph.degree(candidates_.emplace_back(row));
      }
    });
    co_return co_await context_.sum(arcs);
  }

  /// Replaces `moved_`.
  Task<> choose_moves() {
    co_await level_.update_halo(context_, intents_, candidates_);
    co_await context_.step([&] {
      moved_.clear();
      level_.graph.for_rows(candidates_, intents_, [&](Node row, const Neighbours<Intent>& others) {
        const Node index = level_.index_of(row);
        const Intent own = intents_[index];
        const Node* head = level_.graph.heads.data() + level_.graph.starts[row];
        std::int64_t gain = 0;
        others.each([&](const Intent& other, Weight weight) {
          const bool first =
              (other.gain > own.gain) | ((other.gain == own.gain) & (*head++ < index));
          const int block = other.from ^ ((other.from ^ other.to) & -int{first});
          gain += (int{block == own.to} - int{block == own.from}) * std::int64_t{weight};
        });
        if (gain >= 0) moved_.push_back({row, own.from, own.to});
      });
    });
  }

  Assignment& assignment_;
  Context& context_;
  const Level& level_;
  std::uint64_t seed_;
  /// By index.
  std::vector<Intent> intents_;
  std::vector<Node> candidates_;
  std::vector<Move> moved_;
  Assignment::Score best_;
  std::vector<Block> best_blocks_;
};

}  // namespace

Task<> refine(Assignment& assignment, bool thorough, std::uint64_t seed) {
  Jet jet(assignment, seed);
  co_await jet.run(thorough);
}

}  // namespace rondo::graph::detail::mincut
