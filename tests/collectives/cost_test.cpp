#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/runtime.hpp>

#include <malloc.h>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

/// Beyond those of a call before it, which opens the links.
struct Cost {
  double bytes;
  double bytes_between_nodes;
  double steps;
};

Cost cost_of(Method method, const std::vector<int>& nodes, std::size_t count) {
  constexpr Duration kStep = 50us;  // Too short for a wider window.
  SimOptions options{.ranks = static_cast<int>(nodes.size()), .nodes = nodes, .jitter = false};
  options.within_node = options.between_nodes = {kStep, 1e15};
  Duration longest{};
  const auto run = [&](int calls) {
    return simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      const Trial trial{.method = method, .type = DataType::uint8, .count = count};
      for (int call = 1; call <= calls; ++call) {
        co_await trial.run(world);
        if (call == 2) longest = std::max(longest, rank.now() - 1s);
        co_await rank.sleep(call * 1s - rank.now());
      }
    });
  };
  const SimReport one = run(1);
  const SimReport two = run(2);
  return {static_cast<double>(two.bytes - one.bytes),
          static_cast<double>(two.bytes_between_nodes - one.bytes_between_nodes),
          static_cast<double>(longest / kStep)};
}

TEST_CASE("each algorithm sends the bytes and takes the steps that theory gives") {
  using enum Operation;
  using enum Algorithm;
  constexpr double kP = 8;
  constexpr double kLog = 3;
  constexpr double kN = 8192;
  // The bytes are those of all ranks together.
  const auto [method, bytes, steps] = GENERATE_COPY(table<Method, double, double>({
      {{allreduce, ring}, 2 * (kP - 1) * kN, 4 * (kP - 1)},  // Each waits for its credit too.
      {{allreduce, halving_doubling}, 2 * (kP - 1) * kN, 2 * kLog},
      {{allreduce, recursive_doubling}, kP * kLog * kN, kLog},
      {{reduce, tree}, (kP - 1) * kN, kLog},
      {{broadcast, tree}, (kP - 1) * kN, kLog},
      {{reduce_scatter, ring}, kP * (kP - 1) * kN, kP - 1},
      {{allgather, ring}, kP * (kP - 1) * kN, kP - 1},
      {{allgather, dissemination}, kP * (kP - 1) * kN, kLog},
      {{alltoall, pairwise}, kP * (kP - 1) * kN, kP},
      {{barrier, dissemination}, 0, kLog},
  }));
  CAPTURE(detail::name_of(method.operation), to_string(method.algorithm));
  const Cost cost = cost_of(method, {0, 1, 2, 3, 4, 5, 6, 7}, kN);
  CHECK(cost.bytes == bytes);
  CHECK(cost.steps == steps);
}

TEST_CASE("data crosses between nodes as seldom as it can, however the ranks are dealt") {
  constexpr double kN = 8192;
  const auto nodes = GENERATE(values<std::vector<int>>({{0, 0, 1, 1}, {0, 1, 0, 1}, {0, 1, 0, 0}}));
  const auto crossing = [&](Operation operation, Algorithm algorithm) {
    return cost_of({operation, algorithm}, nodes, kN).bytes_between_nodes / kN;
  };
  CHECK(crossing(Operation::allreduce, Algorithm::ring) == 2 * 2 * 3 / 4.0);
  CHECK(crossing(Operation::allreduce, Algorithm::hierarchical) == 2);
  CHECK(crossing(Operation::broadcast, Algorithm::hierarchical) == 1);
  CHECK(crossing(Operation::allgather, Algorithm::hierarchical) == 4);
}

std::size_t heap_bytes() { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; }

Task<> large_call(Communicator group, Method method, std::span<Float16> all) {
  const std::span own = all.subspan(all.size() / 4 * group.rank(), all.size() / 4);
  switch (method.operation) {
    case Operation::allreduce: return group.allreduce(all);
    case Operation::reduce: return group.reduce(all, 1);
    case Operation::reduce_scatter: return group.reduce_scatter(all, own);
    case Operation::scan: return group.scan(all, all);
    case Operation::exclusive_scan: return group.exclusive_scan(all, all);
    case Operation::broadcast: return group.broadcast(all, 1);
    case Operation::allgather: return group.allgather(own, all);
    case Operation::gather: return group.gather(own, all, 1);
    case Operation::scatter: return group.scatter(all, own, 1);
    case Operation::alltoall: return group.alltoall(all, all);
    default: return group.barrier();
  }
}

bool heap_can_be_measured() {
  const std::size_t before = heap_bytes();
  const std::string filler(std::size_t{1} << 20U, '\0');
  return heap_bytes() > before;
}

/// What each of `turns` adds to the heap, on two ranks, once as many have warmed it up.
std::int64_t bytes_kept(int turns, const std::function<Task<>(Communicator&)>& turn) {
  std::vector<std::int64_t> heap;
  simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
    Communicator group = co_await Communicator::world(rank);
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < turns; ++i) co_await turn(group);
      if (rank.id() == 0) heap.push_back(static_cast<std::int64_t>(heap_bytes()));
    }
  });
  return (heap[1] - heap[0]) / turns;
}

TEST_CASE("groups that are made and dropped leave nothing behind") {
  if (!heap_can_be_measured()) return skip("a sanitizer's heap cannot be measured");
  const auto make_and_drop = [](Communicator& group) -> Task<> { co_await group.duplicate(); };
  CHECK(bytes_kept(2000, make_and_drop) < 8);
}

TEST_CASE("surveys leave nothing behind, and one does not end another") {
  if (!heap_can_be_measured()) return skip("a sanitizer's heap cannot be measured");
  static constexpr std::uint64_t kChannel = 6;
  struct Respondent final : detail::ChannelHandler {
    void on_frame(int /*peer*/, const detail::Frame& /*frame*/) override {}
  } respondent;
  int answers = 0;
  const auto survey_twice = [&](Communicator& group) -> Task<> {
    detail::Network& network = *detail::Loop::current().engine().network;
    network.channels.attach(kChannel, respondent);
    co_await group.barrier();
    if (group.rank() == 0) {
      const detail::Surveys::Survey first(network.surveys, kChannel, 0, std::nullopt);
      const detail::Surveys::Survey second(network.surveys, kChannel, 0, std::nullopt);
      co_await this_rank().sleep(10ms);
      answers += first.findings.answered.size() + second.findings.answered.size();
    }
    co_await group.barrier();
    network.channels.detach(kChannel);
  };
  CHECK(bytes_kept(200, survey_twice) < 8);
  CHECK(answers == 2 * 200 * 4);
}

TEST_CASE("groups that have failed and shrunk leave nothing behind") {
  if (!heap_can_be_measured()) return skip("a sanitizer's heap cannot be measured");
  const auto fail_and_shrink = [](Communicator& group) -> Task<> {
    const std::vector<int> unread(10'000);
    std::vector<int> values(100'000);
    co_await group.send(unread, 1 - group.rank());
    if (group.rank() == 0) co_await this_rank().sleep(10ms);
    const Communicator ring = group.with_algorithm(Algorithm::ring);
    if (group.rank() == 1) co_await error_of(ring.allreduce(values));
    group = co_await group.shrink();
    co_await group.barrier();
  };
  CHECK(bytes_kept(20, fail_and_shrink) < 16 * 1024);
  const auto agree_and_shrink = [](Communicator& group) -> Task<> {
    co_await group.agree(0);
    group = co_await group.shrink();
  };
  CHECK(bytes_kept(2000, agree_and_shrink) < 8);
}

TEST_CASE("four ranks together need less than 16 MiB of scratch memory for 32 MiB each") {
  if (!heap_can_be_measured()) return skip("a sanitizer's heap cannot be measured");
  std::vector<std::string> buffers(4, std::string(std::size_t{32} << 20U, '\0'));
  const std::size_t before = heap_bytes();
  for (const Method method : all_methods()) {
    if (method.algorithm == Algorithm::automatic) continue;
    SimOptions options{.ranks = 4, .nodes = {0, 1, 0, 0}};
    if (method.algorithm == Algorithm::direct) options.nodes.clear();
    std::size_t peak = 0;
    const auto measure = [&]() -> Task<> {
      for (;; co_await this_rank().sleep(200us)) peak = std::max(peak, heap_bytes());
    };
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      std::string& bytes = buffers[rank.id()];
      const std::span halves(reinterpret_cast<Float16*>(bytes.data()), bytes.size() / 2);
      co_await when_any(measure(),
                        large_call(world.with_algorithm(method.algorithm), method, halves));
    });
    CAPTURE(detail::name_of(method.operation), to_string(method.algorithm));
    CHECK(peak - before < std::size_t{16} << 20U);
  }
}

}  // namespace
}  // namespace rondo::test
