#include <rondo/partition/dag/search/cuts.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <utility>

namespace rondo::dag::detail {
namespace {

/// A cut that grows and shrinks by a step at a time.
class Frontier {
 public:
  explicit Frontier(const Network& network)
      : network_(network), cut_{0, network.weight, network.work} {
    for (const auto& value : network.values) unread_.push_back(std::ssize(value.readers));
    for (const auto& step : network.steps) missing_.push_back(std::ssize(step.before));
  }

  /// Adds `index` for a `sign` of 1, and takes it back for -1.
  void shift(int index, int sign) {
    const Network::Step& step = network_.steps[index];
    cut_.weight_left -= sign * step.weight;
    cut_.work_left -= sign * step.work;
    for (const int later : step.after) missing_[later] -= sign;
    for (const int output : step.outputs) {
      const Network::Value& value = network_.values[output];
      if (!value.readers.empty()) cut_.crossing += sign * value.bytes;
    }
    for (const int input : step.inputs) {
      const Network::Value& value = network_.values[input];
      const bool is_last_reader = sign > 0 ? --unread_[input] == 0 : unread_[input]++ == 0;
      if (is_last_reader && value.maker >= 0) cut_.crossing -= sign * value.bytes;
    }
  }

  /// The steps that could be added once `step`, one of those `ready`, has been.
  std::vector<int> ready_after(std::vector<int> ready, int step) const {
    std::erase(ready, step);
    for (const int later : network_.steps[step].after) {
      if (missing_[later] == 1) ready.push_back(later);
    }
    std::ranges::sort(ready);
    return ready;
  }

  const Cuts::Cut& cut() const { return cut_; }

 private:
  const Network& network_;
  Cuts::Cut cut_;
  std::vector<std::ptrdiff_t> unread_;
  std::vector<std::ptrdiff_t> missing_;
};

/// Renumbers the cuts by how many steps they hold.
void sort_by_size(Cuts& all, const std::vector<int>& sizes) {
  std::vector<int> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int cut) { return std::pair(sizes[cut], cut); });
  std::vector<int> number(sizes.size());
  std::vector<Cuts::Cut> sorted;
  for (const int cut : order) {
    number[cut] = static_cast<int>(sorted.size());
    sorted.push_back(all.cuts[cut]);
  }
  all.cuts = std::move(sorted);
  for (Cuts::Edge& edge : all.edges) edge.to = number[edge.to];
}

}  // namespace

std::optional<Cuts> all_cuts(const Network& network, std::size_t most) {
  Cuts all;
  std::vector<int> sizes;
  // A cut is known by the steps that could be added next.
  std::map<std::vector<int>, int> numbers;
  std::vector<const std::vector<int>*> ready_at;
  const auto number_of = [&](std::vector<int> ready) {
    const auto [entry, is_new] = numbers.try_emplace(std::move(ready), ready_at.size());
    if (is_new) {
      ready_at.push_back(&entry->first);
      all.cuts.emplace_back();
      sizes.push_back(0);
    }
    return entry->second;
  };

  struct Visit {
    int last_step;
    int next_edge;
    int end_edge;
  };
  std::vector<Visit> path;
  Frontier frontier(network);
  const auto enter = [&](int number, int last_step) {
    const std::vector<int>& ready = *ready_at[number];
    // Each subset of the ready steps makes another cut.
    if (std::cmp_greater_equal(ready.size(), std::bit_width(most)) || all.cuts.size() > most) {
      return false;
    }
    Cuts::Cut cut = frontier.cut();
    cut.first_edge = static_cast<int>(all.edges.size());
    for (const int step : ready) {
      all.edges.push_back({step, number_of(frontier.ready_after(ready, step))});
    }
    cut.end_edge = static_cast<int>(all.edges.size());
    all.cuts[number] = cut;
    sizes[number] = static_cast<int>(path.size());
    path.push_back({last_step, cut.first_edge, cut.end_edge});
    return true;
  };

  std::vector<int> sources;
  for (int step = 0; step < network.size(); ++step) {
    if (network.steps[step].before.empty()) sources.push_back(step);
  }
  if (!enter(number_of(std::move(sources)), -1)) return std::nullopt;
  // Adding steps only in rising order reaches each cut exactly once.
  while (!path.empty()) {
    Visit& visit = path.back();
    if (visit.next_edge == visit.end_edge) {
      if (visit.last_step >= 0) frontier.shift(visit.last_step, -1);
      path.pop_back();
    } else if (const Cuts::Edge edge = all.edges[visit.next_edge++]; edge.step > visit.last_step) {
      frontier.shift(edge.step, 1);
      if (!enter(edge.to, edge.step)) return std::nullopt;
    }
  }
  sort_by_size(all, sizes);
  return all;
}

Cuts cuts_along(const Problem& problem, const std::vector<int>& order, std::uint64_t ceiling,
                int density, const std::vector<int>& guide) {
  const int count = problem.network.size();
  Cuts chain{.is_chain = true};
  Frontier frontier(problem.network);
  for (int i = 0; i <= count; ++i) {
    Cuts::Cut& cut = chain.cuts.emplace_back(frontier.cut());
    cut.first_edge = i;
    cut.end_edge = std::min(i + 1, count);
    cut.may_end_part = i == 0 || i == count || guide[order[i - 1]] != guide[order[i]];
    if (i == count) break;
    chain.edges.push_back({order[i], i + 1});
    frontier.shift(order[i], 1);
  }

  GrowingPart stretch(problem.network);
  for (int begin = 0, end = 0; begin < count; begin = end, stretch.clear()) {
    do {
      stretch.push(order[end++]);
    } while (end < count && stretch.floor() <= problem.most_memory(ceiling) &&
             stretch.work() <= problem.most_work(ceiling));
    // The step that overfills a device may need a part of its own.
    chain.cuts[end - 1].may_end_part = chain.cuts[end].may_end_part = true;
    const int stride = (end - begin + density - 1) / density;
    for (int first = begin; first < end; first += stride) {
      const auto cuts = chain.cuts.begin();
      std::ranges::min_element(cuts + first, cuts + std::min(first + stride, end), {},
                               &Cuts::Cut::crossing)
          ->may_end_part = true;
    }
  }
  return chain;
}

}  // namespace rondo::dag::detail
