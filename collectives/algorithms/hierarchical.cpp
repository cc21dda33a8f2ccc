#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>
#include <rondo/collectives/algorithms/window.hpp>
#include <rondo/runtime/concurrency.hpp>

#include <functional>

// Data goes up to the leader of each node, across to the other leaders, and down again. Each stage
// uses the algorithm that is best for its ranks, so nodes need not be alike.

namespace rondo::detail {
namespace {

/// A segment's stages. They take its number.
struct Stages {
  /// This many segments are under way at once.
  static constexpr int kAtOnce = 3;

  std::function<Task<>(std::size_t)> up;
  std::function<Task<>(std::size_t)> across;
  std::function<Task<>(std::size_t)> down;
};

/// Among so few nodes that they may form a ring, it is one segment of that, so that several
/// together are cut alike.
std::size_t least_segment_chunks(const Team& ranks) {
  const std::size_t nodes = ranks.topology->nodes.size();
  return nodes <= 16 ? 2 * std::max<std::size_t>(2, nodes) : 4;
}

/// How many of those go together on a long link.
std::size_t segment_depth(const Team& ranks) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20U;
  const std::size_t least = least_segment_chunks(ranks) * ranks.leaders_chunk_bytes;
  return std::clamp<std::size_t>(kMostBytes / least, 1, ranks.depth);
}

std::size_t segment_bytes(const Team& ranks) {
  return segment_depth(ranks) * least_segment_chunks(ranks) * ranks.leaders_chunk_bytes;
}

/// While one segment is between the leaders, the next goes up and the last one down.
Task<> through_leaders(Team& ranks, std::size_t segments, const Stages& stages) {
  for (std::size_t step = 0; step < segments + 2; ++step) {
    const bool goes_up = step < segments;
    const bool goes_down = step >= 2;
    const auto within_node = [&]() -> Task<> {
      if (goes_down) co_await stages.down(step - 2);
      if (goes_up) co_await stages.up(step);
    };
    if (ranks.leaders == nullptr || step == 0 || step > segments) {
      co_await within_node();
    } else if (!goes_up && !goes_down) {
      co_await stages.across(step - 1);
    } else {
      const Task<> both = run_all(task_list(stages.across(step - 1), within_node()));
      co_await both;
    }
  }
}

Task<> run_stage(Team& ranks, CheckedCall work) {
  if (ranks.size() > 1) co_await run(ranks, work);
}

Task<> broadcast_stage(Team& ranks, const Buffer& values, int root) {
  return run_stage(ranks, CheckedCall::broadcast(values, root, ranks.rank()));
}

}  // namespace

Task<> hierarchical_barrier(Team& ranks, const CheckedCall& work) {
  co_await run_stage(*ranks.local, work);
  if (ranks.leaders != nullptr) co_await run_stage(*ranks.leaders, work);
  co_await run_stage(*ranks.local, work);
}

Task<> hierarchical_allreduce(Team& ranks, const CheckedCall& work) {
  Team& local = *ranks.local;
  const Buffer element = partial_element(work);
  const std::size_t least =
      least_segment_chunks(ranks) * element.fitting(ranks.leaders_chunk_bytes);
  Segments segments(work, ranks.rank(), segment_depth(ranks) * least * element.element_bytes,
                    Stages::kAtOnce);
  // Each stage reduces in the order that it would at the least depth.
  const auto in_order = [&](CheckedCall stage) {
    stage.ordered_as = std::min(least, work.input.count) * element.element_bytes;
    return stage;
  };
  Stages stages;
  stages.up = [&](std::size_t i) {
    return run_stage(
        local, in_order(CheckedCall::reduce(segments.load(i), segments.reducer, 0, local.rank())));
  };
  stages.across = [&](std::size_t i) {
    return run_stage(*ranks.leaders,
                     in_order(CheckedCall::allreduce(segments[i], segments.reducer)));
  };
  stages.down = [&](std::size_t i) -> Task<> {
    co_await broadcast_stage(local, segments[i], 0);
    segments.store(i, work.divisor);
  };
  co_await through_leaders(ranks, segments.count(), stages);
}

/// On the root's node, the way up reaches everyone, so there is no way down.
Task<> hierarchical_broadcast(Team& ranks, const CheckedCall& work) {
  Team& local = *ranks.local;
  const int home = ranks.topology->node_of[work.root];
  const bool at_home = ranks.topology->node_of[ranks.rank()] == home;
  const std::vector<int>& at_root = ranks.topology->nodes[home];
  const auto local_root = static_cast<int>(std::ranges::find(at_root, work.root) - at_root.begin());
  const std::size_t length = segment_bytes(ranks);
  const auto segment = [&](std::size_t i) {
    return work.output.untyped().slice(i * length, length);
  };
  Stages stages;
  stages.up = [&](std::size_t i) -> Task<> {
    if (at_home) co_await broadcast_stage(local, segment(i), local_root);
  };
  stages.across = [&](std::size_t i) { return broadcast_stage(*ranks.leaders, segment(i), home); };
  stages.down = [&](std::size_t i) -> Task<> {
    if (!at_home) co_await broadcast_stage(local, segment(i), 0);
  };
  co_await through_leaders(ranks, (work.output.size() + length - 1) / length, stages);
}

/// Parts are packed node by node, so that a leader's share is in one piece, and unpacked by rank.
Task<> hierarchical_allgather(Team& ranks, const CheckedCall& work) {
  Team& local = *ranks.local;
  std::vector<int> order(ranks.size());
  for (int place = 0; place < ranks.size(); ++place) order[place] = ranks.at(place);
  std::vector<Window> windows(Stages::kAtOnce, Window(work, order, segment_bytes(ranks)));
  Stages stages;
  stages.up = [&](std::size_t i) {
    Window& window = windows[i % Stages::kAtOnce];
    window.open(i, ranks.place());
    const int first = ranks.place() - local.rank();
    const Parts parts = Parts::listed(window.bounds().subspan(first, local.size() + 1));
    return run_stage(
        local, CheckedCall::allgather(window.places(first, local.size()), parts, local.rank()));
  };
  stages.across = [&](std::size_t i) -> Task<> {
    Window& window = windows[i % Stages::kAtOnce];
    std::vector<std::size_t> bounds(1);
    std::size_t place = 0;
    for (const std::vector<int>& node : ranks.topology->nodes) {
      bounds.push_back(window.bounds()[place += node.size()]);
    }
    Team& leaders = *ranks.leaders;
    co_await run_stage(leaders, CheckedCall::allgather(window.places(0, ranks.size()),
                                                       Parts::listed(bounds), leaders.rank()));
  };
  stages.down = [&](std::size_t i) -> Task<> {
    Window& window = windows[i % Stages::kAtOnce];
    co_await broadcast_stage(local, window.places(0, ranks.size()), 0);
    window.unpack();
  };
  co_await through_leaders(ranks, windows[0].stretches(), stages);
}

}  // namespace rondo::detail
