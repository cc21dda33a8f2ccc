#include <rondo/partition/dag/search/best_series.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

class SeriesSearch {
 public:
  SeriesSearch(const Problem& problem, const Cuts& cuts, std::uint64_t ceiling, Effort& effort)
      : problem_(problem),
        cuts_(cuts),
        effort_(effort),
        ceiling_(ceiling),
        most_memory_(problem.most_memory(ceiling)),
        most_work_(problem.most_work(ceiling)),
        most_ways_(cuts.is_chain ? 16 : 1024),
        has_devices_to_spare_(problem.devices.are_alike() &&
                              problem.devices.count() >= problem.network.size()),
        part_(problem.network),
        ways_(cuts.cuts.size()) {
    for (const Cuts::Cut& cut : cuts.cuts) {
      parts_left_.push_back(
          std::max(bins_for(cut.weight_left, most_memory_), bins_for(cut.work_left, most_work_)));
    }
  }

  Series run() {
    ways_.front().emplace_back();
    for (int from = 0; from + 1 < std::ssize(ways_); ++from) {
      if (ways_[from].empty()) continue;
      const std::uint64_t cheapest = std::ranges::min(ways_[from], {}, &Way::cost).cost;
      walk(from, ceiling_ - cheapest, [&](int to) {
        if (cuts_.cuts[to].may_end_part && part_.without_live() <= most_memory_) extend(from, to);
        return !effort_.is_spent();
      });
      if (effort_.is_spent()) return {};
    }
    if (ways_.back().empty()) return {.is_complete = kept_every_way_};
    const Way& best = *std::ranges::min_element(ways_.back(), {}, rank);
    return {trace_back(best), problem_.score(best.cost, best.taken.count), kept_every_way_};
  }

 private:
  /// One way to reach a cut: its last part began at the way `from_way` of the cut `from_cut`.
  struct Way {
    std::uint64_t cost = 0;
    Devices::Taken taken;
    int from_cut = 0;
    int from_way = 0;
  };
  struct Visit {
    int next_edge;
    int end_edge;
    int last_step;
  };

  static Score rank(const Way& way) { return {way.cost, way.taken.count}; }

  /// Calls `visit` once for each cut above `from`, with the difference in `part_`, until it returns
  /// false. Leaves out parts that are too big, or receive more than `allowance`.
  template <class Visitor>
  void walk(int from, Bytes allowance, Visitor visit) {
    if (problem_.goal != Goal::bytes) allowance = kNoLimit;
    path_.assign(1, {cuts_.cuts[from].first_edge, cuts_.cuts[from].end_edge, -1});
    while (true) {
      Visit& here = path_.back();
      if (here.next_edge == here.end_edge) {
        path_.pop_back();
        if (path_.empty()) return;
        part_.pop();
        continue;
      }
      const Cuts::Edge edge = cuts_.edges[here.next_edge++];
      if (edge.step < here.last_step && !cuts_.is_chain) continue;
      part_.push(edge.step);
      const Network::Digest& step = problem_.network.digests[edge.step];
      effort_.spend(1 + step.end - step.first_input);
      if (part_.floor() > most_memory_ || part_.work() > most_work_ ||
          part_.received() > allowance) {
        part_.pop();
        continue;
      }
      if (!visit(edge.to)) return part_.clear();
      path_.push_back({cuts_.cuts[edge.to].first_edge, cuts_.cuts[edge.to].end_edge, edge.step});
    }
  }

  bool is_no_worse(const Way& a, const Way& b) const {
    if (has_devices_to_spare_) return rank(a) <= rank(b);
    return a.cost <= b.cost && problem_.devices.leaves_no_less(a.taken, b.taken);
  }

  /// Lengthens `way` by `part_`, at `memory` bytes. False unless that is worth keeping at `to`.
  bool lengthen(Way& way, Bytes memory, int to) {
    if (!problem_.devices.take(way.taken, memory)) return false;
    way.cost = problem_.with_part(way.cost, part_.received(), part_.work(), memory);
    const Bytes to_come = problem_.goal == Goal::bytes ? cuts_.cuts[to].crossing : 0;
    const std::uint64_t devices_left = problem_.devices.count() - way.taken.count;
    if (way.cost + to_come > ceiling_ || parts_left_[to] > devices_left) return false;
    effort_.spend(ways_[to].size() / 2);
    return std::ranges::none_of(ways_[to], [&](const Way& old) { return is_no_worse(old, way); });
  }

  void extend(int from, int to) {
    effort_.spend(ways_[from].size());
    for (int index = 0; index < std::ssize(ways_[from]); ++index) {
      const Way start{ways_[from][index].cost, ways_[from][index].taken, from, index};
      Way way = start;
      if (!lengthen(way, part_.without_live(), to)) continue;
      if (problem_.network.graph.count_live) {
        effort_.spend(4);
        way = start;
        if (!lengthen(way, part_.memory(), to)) continue;
      }
      keep(way, ways_[to]);
    }
  }

  void keep(const Way& way, std::vector<Way>& ways) {
    std::erase_if(ways, [&](const Way& old) { return is_no_worse(way, old); });
    ways.push_back(way);
    if (ways.size() <= most_ways_) return;
    // The dearest leaves the most devices, and may be the only one that gets to the end.
    std::ranges::stable_sort(ways, {}, rank);
    ways.erase(ways.end() - 2);
    kept_every_way_ = false;
  }

  Assignment trace_back(Way way) {
    Assignment assignment(problem_.network.size());
    for (int end = static_cast<int>(ways_.size()) - 1; end > 0;) {
      walk(way.from_cut, kNoLimit, [&](int cut) {
        if (cut != end) return true;
        for (const int step : part_.steps()) assignment[step] = way.taken.count - 1;
        return false;
      });
      end = way.from_cut;
      way = ways_[end][way.from_way];
    }
    return assignment;
  }

  const Problem& problem_;
  const Cuts& cuts_;
  Effort& effort_;
  const std::uint64_t ceiling_;
  const Bytes most_memory_;
  const std::uint64_t most_work_;
  const std::size_t most_ways_;
  const bool has_devices_to_spare_;
  GrowingPart part_;
  std::vector<std::vector<Way>> ways_;
  std::vector<std::uint64_t> parts_left_;  // The fewest that can follow each cut.
  std::vector<Visit> path_;
  bool kept_every_way_ = true;
};

}  // namespace

Series best_series(const Problem& problem, const Cuts& cuts, std::uint64_t ceiling,
                   Effort& effort) {
  return SeriesSearch(problem, cuts, ceiling, effort).run();
}

}  // namespace rondo::dag::detail
