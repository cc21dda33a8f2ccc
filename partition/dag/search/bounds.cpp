#include <rondo/partition/dag/search/bounds.hpp>
#include <rondo/partition/dag/search/skeleton.hpp>

#include <algorithm>
#include <deque>

namespace rondo::dag::detail {
namespace {

/// The memory that any part with this step has.
Bytes unavoidable_memory(const Network& network, const Network::Step& step) {
  Bytes memory = network.graph.count_live ? step.scratch : 0;
  for (const auto* values : {&step.inputs, &step.outputs}) {
    for (const int index : *values) {
      const Network::Value& value = network.values[index];
      if (value.kind != TensorKind::intermediate || network.graph.count_live) memory += value.bytes;
    }
  }
  return memory;
}

std::uint64_t count_components(const Network& network) {
  std::uint64_t count = 0;
  std::vector<bool> seen(network.size());
  for (int first = 0; first < network.size(); ++first) {
    count += seen[first] ? 0 : 1;
    for (std::vector<int> open = {first}; !open.empty();) {
      const int step = open.back();
      open.pop_back();
      if (seen[step]) continue;
      seen[step] = true;
      open.insert(open.end(), network.steps[step].before.begin(), network.steps[step].before.end());
      open.insert(open.end(), network.steps[step].after.begin(), network.steps[step].after.end());
    }
  }
  return count;
}

/// Joining so many parts takes a transfer for each, less one for each separate piece of the graph.
Bytes smallest_transfers(const Network& network, std::uint64_t parts) {
  std::vector<Bytes> possible;
  for (const Network::Value& value : network.values) {
    if (value.maker >= 0) possible.insert(possible.end(), value.readers.size(), value.bytes);
  }
  std::ranges::sort(possible);
  const std::uint64_t needed = parts - std::min(parts, count_components(network));
  Bytes total = 0;
  for (std::size_t i = 0; i < std::min(needed, possible.size()); ++i) total += possible[i];
  return total;
}

/// A path cannot return to a part, so each part has one run of it. The last step of a run has to
/// send whatever it makes for the rest of the path.
Bytes cheapest_breaks(const Problem& problem) {
  const Network& network = problem.network;
  const std::vector<int> path = heaviest_path(network);
  const auto is_on_path = [&](int step) { return std::ranges::binary_search(path, step); };
  struct Break {
    Bytes weight;  // Of the path before it, as is the work.
    std::uint64_t work;
    Bytes cost;
  };
  std::deque<Break> in_reach(1);  // The cheapest is first.
  Break here{};
  for (const int index : path) {
    const Network::Step& step = network.steps[index];
    here.weight += step.weight;
    here.work += step.work;
    while (in_reach.size() > 1 &&
           (here.weight - in_reach.front().weight > problem.devices.largest() ||
            here.work - in_reach.front().work > problem.work_limit)) {
      in_reach.pop_front();
    }
    here.cost = in_reach.front().cost;
    for (const int output : step.outputs) {
      const Network::Value& value = network.values[output];
      if (std::ranges::any_of(value.readers, is_on_path)) here.cost += value.bytes;
    }
    while (!in_reach.empty() && in_reach.back().cost >= here.cost) in_reach.pop_back();
    in_reach.push_back(here);
  }
  return here.cost;
}

}  // namespace

Score quick_bound(const Problem& problem) {
  const Network& network = problem.network;
  const std::uint64_t devices = problem.devices.count();
  const std::uint64_t parts =
      std::max({std::uint64_t{1}, bins_for(network.weight, problem.devices.largest()),
                bins_for(network.work, problem.work_limit)});
  Bytes memory = bins_for(network.weight, devices);
  std::uint64_t work = bins_for(network.work, devices);
  for (const Network::Step& step : network.steps) {
    memory = std::max(memory, unavoidable_memory(network, step));
    work = std::max(work, step.work);
  }
  if (parts > devices || memory > problem.devices.largest()) return kNoPlan;
  const Bytes bytes = problem.goal == Goal::bytes
                          ? std::max(smallest_transfers(network, parts), cheapest_breaks(problem))
                          : 0;
  return problem.score(problem.with_part(0, bytes, work, memory), static_cast<int>(parts));
}

}  // namespace rondo::dag::detail
