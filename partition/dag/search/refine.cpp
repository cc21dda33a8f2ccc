#include <rondo/partition/dag/search/placement.hpp>
#include <rondo/partition/dag/search/refine.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

constexpr int kMostPartners = 32;
constexpr std::size_t kMostSiblings = 8;

/// Where moving `step` could save something: beside its makers, its readers, or another reader of
/// its inputs.
std::vector<int> promising_parts(const Network& network, const Placement& placement, int step) {
  const auto [first, last] = placement.range_of(step);
  if (first == last) return {};
  std::vector<int> parts = {first, last};
  for (const int input : network.steps[step].inputs) {
    const Network::Value& value = network.values[input];
    if (value.maker < 0) continue;
    const std::size_t stride = value.readers.size() / kMostSiblings + 1;
    for (std::size_t i = 0; i < value.readers.size(); i += stride) {
      const int part = placement.part_of(value.readers[i]);
      if (first < part && part < last) parts.push_back(part);
    }
  }
  std::ranges::sort(parts);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  std::erase(parts, placement.part_of(step));
  return parts;
}

bool move_or_swap(Placement& placement, int step, int to) {
  const int from = placement.part_of(step);
  const Bytes before = placement.communication();
  bool would_gain = false;
  const auto gains = [&] {
    const Bytes after = placement.communication();
    return would_gain = after < before || (after == before && placement.members(from).empty());
  };
  if (placement.try_exchange({step}, from, to, gains)) return true;
  if (!would_gain) return false;

  std::vector<int> partners;
  for (const int other : placement.members(to)) {
    const auto [first, last] = placement.range_of(other);
    if (first <= from && from <= last) partners.push_back(other);
    if (partners.size() == kMostPartners) break;
  }
  return std::ranges::any_of(
      partners, [&](int other) { return placement.try_exchange({step, other}, from, to, gains); });
}

}  // namespace

Assignment refine(const Problem& problem, const Assignment& assignment, Effort& effort) {
  const Network& network = problem.network;
  const std::vector<int> devices =
      problem.devices.assign(measure_parts(network, assignment)).value();
  std::vector<Bytes> capacities;
  for (const int device : devices) capacities.push_back(problem.devices.size_of(device));

  Placement placement(problem, assignment, capacities, effort);
  for (bool gained = true; std::exchange(gained, false);) {
    for (int step = 0; step < network.size(); ++step) {
      for (const int part : promising_parts(network, placement, step)) {
        if (effort.is_spent()) return placement.assignment();
        if (!move_or_swap(placement, step, part)) continue;
        gained = true;
        break;
      }
    }
  }
  return placement.assignment();
}

}  // namespace rondo::dag::detail
