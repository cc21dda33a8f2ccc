// The default search has three stages:
//
//   1. If the graph has few enough cuts, a dynamic program over all of them finds the optimum.
//   2. A wider graph is pruned to a skeleton. The skeleton's optimum is a lower bound, and its plan
//      is extended to the whole graph. If the two costs are equal, that plan is optimal.
//   3. Otherwise the dynamic program runs along several orders of the operations, and each result
//      is refined by moves and swaps. On a huge graph with no narrow places, the bound is weak.
//
// Effort is counted in steps and not by a clock, so the same input always gives the same plan.
#include <rondo/partition/dag/search/best_series.hpp>
#include <rondo/partition/dag/search/bounds.hpp>
#include <rondo/partition/dag/search/order.hpp>
#include <rondo/partition/dag/search/refine.hpp>
#include <rondo/partition/dag/search/search.hpp>
#include <rondo/partition/dag/search/skeleton.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::dag::detail {
namespace {

// A unit of effort takes about 10 ns.
constexpr std::int64_t kExactEffort = 40'000'000;
constexpr std::int64_t kOrderEffort = 8'000'000;
constexpr std::int64_t kOrderEffortPerUse = 80;
constexpr std::size_t kMostSideCuts = 30'000;
constexpr int kPatience = 24;  // Orders in a row that gain nothing.

class Search {
 public:
  explicit Search(const Problem& problem)
      : problem_(problem),
        network_(problem.network),
        one_part_(network_.size()),
        uses_(network_.size() + std::ssize(network_.uses)),
        effort_{kOrderEffort + kOrderEffortPerUse * uses_},
        bound_(quick_bound(problem)) {}

  Outcome run(const std::optional<Assignment>& start, bool try_all_cuts) {
    consider(start);
    consider(one_part_);
    const std::vector<int> first_order = narrow_order(network_, one_part_, 0);
    if (problem_.is_bottleneck()) consider(equal_shares(first_order));
    cut_along(first_order, one_part_);
    if (try_all_cuts && !is_settled()) solve_exactly();
    if (!is_settled()) {
      std::vector<int> as_listed(network_.size());
      std::iota(as_listed.begin(), as_listed.end(), 0);
      cut_along(as_listed, one_part_);
      solve_a_skeleton();
      vary_the_order();
    }
    return {best_, score_, bound_.cost, is_settled()};
  }

 private:
  bool is_settled() const { return score_ == bound_; }

  bool consider(const std::optional<Assignment>& assignment) {
    const std::optional<Score> score = score_of(problem_, assignment);
    if (!score || *score > score_) return false;
    best_ = assignment;  // A tie moves on too, which lets the search cross a plateau.
    return std::exchange(score_, *score) > *score;
  }

  /// A first plan for a bottleneck, whose cost tells the dynamic program how far to look.
  Assignment equal_shares(const std::vector<int>& order) const {
    const bool by_work = problem_.goal == Goal::load;
    const std::uint64_t share =
        (by_work ? network_.work : network_.weight) / problem_.devices.count() + 1;
    std::vector<int> parts(network_.size());
    std::uint64_t done = 0;
    int part = 0;
    for (const int step : order) {
      parts[step] = part;
      const std::uint64_t amount =
          by_work ? network_.steps[step].work : network_.steps[step].weight;
      if ((done + amount) / share > done / share) ++part;
      done += amount;
    }
    return parts;
  }

  /// Finds the best plan along one order, and refines it. True if that beats all before it.
  bool cut_along(const std::vector<int>& order, const std::vector<int>& guide) {
    if (is_settled()) return false;
    const std::int64_t share = (kOrderEffort + kOrderEffortPerUse * uses_) / 4;
    const int density = static_cast<int>(std::min<std::int64_t>(share / uses_, network_.size()));
    // A plan that is a little worse may be the best once it is refined.
    const bool refines = problem_.goal == Goal::bytes;
    const std::uint64_t ceiling = refines ? kNoLimit : score_.cost;
    Effort effort{8 * share};
    std::optional<Assignment> found =
        best_series(problem_, cuts_along(problem_, order, ceiling, density, guide), ceiling, effort)
            .assignment;
    effort_.spend(8 * share - effort.left + 20 * uses_);
    if (found && refines) {
      effort = {share / 2};
      found = refine(problem_, *found, effort);
      effort_.spend(share / 2 - effort.left);
    }
    return consider(found);
  }

  /// Runs the dynamic program over every cut of `network`, if they are few enough.
  Series best_of_all_cuts(const Network& network) {
    if (exact_effort_.is_spent()) return {};
    const std::optional<Cuts> cuts = all_cuts(network, network.size() + kMostSideCuts);
    if (!cuts) return {};
    // Each try leaves something for a smaller skeleton.
    Effort effort{exact_effort_.left * 3 / 4};
    exact_effort_.left -= effort.left;
    const Problem problem{network, problem_.devices, problem_.goal, problem_.work_limit};
    Series series = best_series(problem, *cuts, score_.cost, effort);
    if (series.is_complete) bound_ = std::max(bound_, series.score);
    return series;
  }

  void solve_exactly() { consider(best_of_all_cuts(network_).assignment); }

  void solve_a_skeleton() {
    int last_size = 0;
    for (const Pruning pruning : {Pruning::leaves, Pruning::light_steps, Pruning::branches}) {
      if (is_settled()) return;
      const Skeleton skeleton(network_, pruning);
      const int size = skeleton.network().size();
      if (std::exchange(last_size, size) == size) continue;
      const Series series = best_of_all_cuts(skeleton.network());
      if (series.assignment) {
        const Assignment guide = skeleton.flesh_out(*series.assignment);
        consider(guide);
        cut_along(narrow_order(network_, guide, 0), guide);
      }
      if (series.is_complete) return;
    }
  }

  /// Most orders keep the best plan's parts together, so their cuts can only improve on it. The
  /// others start afresh.
  void vary_the_order() {
    for (int round = 0, in_vain = 0; !is_settled() && in_vain < kPatience; ++round) {
      if (round > 0 && effort_.is_spent()) return;
      const Assignment guide = best_ && round % 3 != 2 ? *best_ : one_part_;
      in_vain = cut_along(narrow_order(network_, guide, round), guide) ? 0 : in_vain + 1;
    }
  }

  const Problem& problem_;
  const Network& network_;
  const Assignment one_part_;
  const std::int64_t uses_;  // The effort of one pass over the network.
  Effort effort_;
  Effort exact_effort_{kExactEffort};
  std::optional<Assignment> best_;
  Score score_ = kNoPlan;
  Score bound_;
};

}  // namespace

Outcome search(const Problem& problem, const std::optional<Assignment>& start, bool try_all_cuts) {
  return Search(problem).run(start, try_all_cuts);
}

}  // namespace rondo::dag::detail
