// Deep multilevel partitioning (Gottesbüren, Heuer, Sanders, Schulz and Seemaier). The graph is
// coarsened until it has a few thousand nodes, however many parts are wanted. On the way back,
// blocks are bisected whenever they have that many again, and every level is refined.
#include <rondo/partition/graph/cut/mincut/bisection/splitting.hpp>
#include <rondo/partition/graph/cut/mincut/coarsening/clustering.hpp>
#include <rondo/partition/graph/cut/mincut/coarsening/contraction.hpp>
#include <rondo/partition/graph/cut/mincut/levels/sieve.hpp>
#include <rondo/partition/graph/cut/mincut/multilevel.hpp>
#include <rondo/partition/graph/cut/mincut/refinement/jet.hpp>
#include <rondo/partition/graph/cut/mincut/refinement/rebalancing.hpp>

#include <fmt/core.h>

#include <deque>
#include <numeric>

namespace rondo::graph::detail::mincut {
namespace {

/// A block is bisected once it has this many nodes.
constexpr std::int64_t kBlockNodes = 1000;
/// A level keeps at most half the arcs of the one before, unless that is fewer than these.
constexpr std::int64_t kFewArcs = 1 << 22;
constexpr std::int64_t kFewArcsOfNode = 32;

class Multilevel {
 public:
  Multilevel(Context& context, const Level& finest, Quota quota)
      : context_(context),
        finest_(finest),
        quota_(std::move(quota)),
        seed_(context.options().seed) {}

  Task<std::vector<Block>> run() {
    const std::vector<Weight>& weights = finest_.graph.weights;
    weight_ = co_await context_.sum(weights.empty()
                                        ? std::ssize(finest_.graph.heads)
                                        : std::accumulate(weights.begin(), weights.end(), 0L));
    co_await coarsen();
    blocks_.resize(current().graph.rows());
    co_await improve();
    while (!coarser_.empty()) {
      co_await project();
      co_await improve();
    }
    co_return std::move(blocks_);
  }

 private:
  struct Coarser {
    Level level;
    /// For each row of the level before, its id in this one.
    std::vector<Node> image;
  };

  const Level& current() const { return coarser_.empty() ? finest_ : coarser_.back().level; }
  std::uint64_t next_seed() { return hash(seed_, ++draws_); }
  void begin(const char* activity) {
    context_.progress.begin(fmt::format("{} level {}", activity, coarser_.size()));
    context_.progress.show(0, 0);
    // On a small level, a step takes less time than the trip to another thread.
    context_.worker.stays_on_loop =
        (current().arcs + current().nodes()) / context_.size() < 1 << 20;
  }

  Task<> coarsen() {
    while (true) {
      const Level& fine = current();
      context_.progress.say(fmt::format("level {}: {} nodes, {} edges", coarser_.size(),
                                        fine.nodes(), fine.arcs / 2));
      if (fine.nodes() <= 4 * kBlockNodes) co_return;
      begin("coarsening");
      std::vector<Node> image =
          co_await find_clusters(context_, fine, quota_.scales(), next_seed());
      Level level = co_await contract(context_, fine, image);
      if (level.nodes() == fine.nodes()) co_return;
      const std::int64_t few = std::max(kFewArcs, level.nodes() * kFewArcsOfNode);
      co_await sparsify(context_, level, std::max(fine.arcs / 2, few), next_seed());
      coarser_.push_back({std::move(level), std::move(image)});
    }
  }

  Task<> project() {
    const RangeBook book = std::move(coarser_.back().level.book);
    const std::vector<Node> image = std::move(coarser_.back().image);
    coarser_.pop_back();
    std::vector<Block> finer;
    co_await context_.step([&] { finer.resize(image.size()); });
    co_await fetch<Block>(context_, book, blocks_, image, finer);
    blocks_ = std::move(finer);
  }

  /// Splits the blocks as far as this level allows, and refines them.
  Task<> improve() {
    const Level& level = current();
    const bool is_finest = coarser_.empty();
    // Under tight caps, the heavy nodes of a coarse level could not move at all.
    Numbers leeway(quota_.constraints());
    if (!is_finest) {
      leeway = level.graph.heaviest();
      co_await context_.world().allreduce(leeway, max);
    }
    const auto is_due = [&] {
      const std::int64_t blocks = std::ssize(parts_);
      return blocks < quota_.parts() &&
             (is_finest || blocks == 1 || level.nodes() >= blocks * kBlockNodes);
    };
    std::int64_t cut = 0;
    for (bool first = true; first || is_due(); first = false) {
      if (is_due()) {
        begin("splitting");
        co_await split_blocks(context_, level, quota_, leeway, parts_, blocks_, next_seed());
      }
      begin("refining");
      Assignment assignment(context_, level, quota_, parts_, leeway);
      co_await assignment.start(std::move(blocks_));
      const bool is_last = is_finest && !is_due();
      co_await refine(assignment, is_last, next_seed());
      if (is_last) co_await fill_empty_blocks(assignment);
      blocks_ = assignment.own_blocks();
      cut = assignment.score().cut;
    }
    context_.progress.say(
        fmt::format("level {}: {} parts cut {:.1f}% of the {}", coarser_.size(), parts_.size(),
                    100.0 * cut / std::max(weight_, 1L),
                    context_.options().edge_weights.empty() ? "edges" : "weight"));
  }

  Context& context_;
  const Level& finest_;
  Quota quota_;
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
  /// Of all arcs.
  std::int64_t weight_ = 0;
  std::deque<Coarser> coarser_;
  /// How many parts each block is to become, and the block of each row of the current level.
  std::vector<int> parts_{quota_.parts()};
  std::vector<Block> blocks_;
};

}  // namespace

Task<std::vector<Block>> cut_level(Context& context, const Level& finest, int parts) {
  // Parts beyond one a node stay empty.
  parts = static_cast<int>(std::min<std::int64_t>(parts, finest.nodes()));
  if (parts < 2) co_return std::vector<Block>(finest.graph.rows());
  Numbers totals = finest.graph.totals();
  Numbers heaviest = finest.graph.heaviest();
  co_await context.world().allreduce(totals);
  co_await context.world().allreduce(heaviest, max);
  Multilevel multilevel(context, finest,
                        Quota(totals, heaviest, parts, context.options().imbalance));
  co_return co_await multilevel.run();
}

}  // namespace rondo::graph::detail::mincut
