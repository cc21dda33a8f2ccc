#include <rondo/partition/dag/search/order.hpp>

#include <algorithm>
#include <random>
#include <tuple>

namespace rondo::dag::detail {
namespace {

bool is_best_done_early(const Network& network, int index) {
  const Network::Step& step = network.steps[index];
  Bytes read = 0;
  for (const int input : step.inputs) {
    if (network.values[input].maker >= 0) read += network.values[input].bytes;
  }
  return step.after.empty() || network.made_by(index) + step.weight <= read / 16;
}

}  // namespace

std::vector<int> narrow_order(const Network& network, const std::vector<int>& guide,
                              int variation) {
  const int count = network.size();
  std::mt19937_64 random(variation);
  const auto sometimes = [&] { return variation > 0 && random() % (2 << variation % 4) == 0; };

  // The longest branch goes first, so that the results of short ones do not wait for it.
  std::vector<int> depth(count);
  std::vector<std::uint64_t> urgency(count);
  std::vector<bool> is_eager(count);
  std::vector<std::size_t> missing(count);
  for (int step = 0; step < count; ++step) {
    const std::vector<int>& before = network.steps[step].before;
    for (const int earlier : before) depth[step] = std::max(depth[step], depth[earlier] + 1);
    urgency[step] = depth[step];
    if (depth[step] > 0 && sometimes()) urgency[step] = random() % (2 * urgency[step] + 1);
    is_eager[step] = is_best_done_early(network, step) != sometimes();
    missing[step] = before.size();
  }
  const auto by_urgency = [&](int step) { return std::tuple(-guide[step], urgency[step], -step); };

  std::vector<int> order;
  std::vector<bool> is_placed(count);
  const auto place = [&](int first) {
    is_placed[first] = true;
    order.push_back(first);
    for (std::size_t next = order.size() - 1; next < order.size(); ++next) {
      for (const int later : network.steps[order[next]].after) {
        if (--missing[later] > 0 || !is_eager[later] || guide[later] != guide[first]) continue;
        is_placed[later] = true;
        order.push_back(later);
      }
    }
  };

  // Depth first from the ends of each part, with the most urgent on top of the stack.
  std::vector<int> wanted;
  for (int step = 0; step < count; ++step) {
    const auto in_same_part = [&](int later) { return guide[later] == guide[step]; };
    if (std::ranges::none_of(network.steps[step].after, in_same_part)) wanted.push_back(step);
  }
  std::ranges::sort(wanted, {}, by_urgency);
  while (!wanted.empty()) {
    const int step = wanted.back();
    if (is_placed[step]) {
      wanted.pop_back();
    } else if (missing[step] == 0) {
      place(step);
    } else {
      const std::vector<int>& before = network.steps[step].before;
      const auto added = wanted.insert(wanted.end(), before.begin(), before.end());
      std::ranges::sort(added, wanted.end(), {}, by_urgency);
    }
  }
  return order;
}

}  // namespace rondo::dag::detail
