#include <rondo/partition/dag/search/glow.hpp>
#include <rondo/partition/dag/search/placement.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

/// The steps by their longest way to an end of the graph, the farthest first.
std::vector<std::vector<int>> levels_of(const Network& network) {
  std::vector<int> height(network.size());
  for (int step = network.size() - 1; step >= 0; --step) {
    for (const int later : network.steps[step].after) {
      height[step] = std::max(height[step], height[later] + 1);
    }
  }
  const int highest = std::ranges::max(height);
  std::vector<std::vector<int>> levels(highest + 1);
  for (int step = 0; step < network.size(); ++step) levels[highest - height[step]].push_back(step);
  return levels;
}

bool move_to_its_inputs(const Network& network, Placement& placement, int index) {
  const Network::Step& step = network.steps[index];
  if (step.before.empty()) return false;
  const int from = placement.part_of(index);
  const int to = placement.part_of(step.before.front());
  const auto is_elsewhere = [&](int earlier) { return placement.part_of(earlier) != to; };
  const auto would_be_duplicated = [&](int input) {
    return network.values[input].kind == TensorKind::constant && placement.reads(input, from) > 1 &&
           placement.reads(input, to) == 0;
  };
  if (to == from || std::ranges::any_of(step.before, is_elsewhere) ||
      std::ranges::any_of(step.inputs, would_be_duplicated)) {
    return false;
  }
  const Bytes sent = placement.output(to);
  return placement.try_exchange({index}, from, to, [&] { return placement.output(to) <= sent; });
}

bool merge_into_its_reader(const Network& network, Placement& placement, int part) {
  int reader = part;
  for (const int step : placement.members(part)) {
    for (const int later : network.steps[step].after) {
      const int other = placement.part_of(later);
      if (other == part || other == reader) continue;
      if (reader != part) return false;
      reader = other;
    }
  }
  const std::vector<int> steps = placement.members(part);
  return reader != part && placement.try_exchange(steps, part, reader, [] { return true; });
}

}  // namespace

std::optional<Assignment> fill_levels(const Problem& problem) {
  Assignment assignment(problem.network.size());
  GrowingPart part(problem.network);
  int number = 0;
  const auto close = [&] {
    if (part.steps().empty()) return;
    for (const int step : part.steps()) assignment[step] = number;
    part.clear();
    ++number;
  };
  const auto try_add = [&](const std::vector<int>& steps) {
    for (const int step : steps) part.push(step);
    if (part.memory() <= problem.devices.nth_largest(number)) return true;
    for (std::size_t i = 0; i < steps.size(); ++i) part.pop();
    return false;
  };
  const auto add_here_or_next = [&](const std::vector<int>& steps) {
    if (try_add(steps)) return true;
    close();
    return try_add(steps);
  };

  for (const std::vector<int>& level : levels_of(problem.network)) {
    if (add_here_or_next(level)) continue;
    for (const int step : level) {
      if (!add_here_or_next({step})) return std::nullopt;
    }
    close();
  }
  close();
  return assignment;
}

Assignment move_and_combine(const Problem& problem, const Assignment& levels) {
  const Network& network = problem.network;
  std::vector<Bytes> capacities(std::ranges::max(levels) + 1);
  for (std::size_t k = 0; k < capacities.size(); ++k) {
    capacities[k] = problem.devices.nth_largest(k);
  }
  Effort effort{50'000'000};  // Only to end on graphs that would take minutes.
  Placement placement(problem, levels, capacities, effort);
  const auto repeat = [&](const auto& pass) {
    while (!effort.is_spent() && pass()) effort.spend(network.size());
  };
  repeat([&] {
    bool moved = false;
    for (int step = 0; step < network.size(); ++step) {
      moved |= move_to_its_inputs(network, placement, step);
    }
    return moved;
  });
  repeat([&] {
    bool merged = false;
    for (int part = placement.part_count() - 1; part >= 0; --part) {
      merged |= merge_into_its_reader(network, placement, part);
    }
    return merged;
  });
  return placement.assignment();
}

}  // namespace rondo::dag::detail
