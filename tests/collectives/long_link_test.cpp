#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/simulate.hpp>

#include <random>

#include "support/catch.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("a sum has the same bits however long the link is") {
  const std::vector<int> nodes = GENERATE(values<std::vector<int>>(
      {{0, 1, 2}, {0, 1, 2, 3}, {0, 0, 0, 1, 2}, {0, 0, 1, 2, 3, 4, 5, 6, 7, 8}}));
  CAPTURE(nodes);
  const auto sums_at = [&](Duration latency) {
    std::vector<std::vector<float>> sums;
    const SimOptions options{.ranks = static_cast<int>(nodes.size()),
                             .nodes = nodes,
                             .between_nodes = {latency, 1e9},
                             .jitter = false};
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      std::minstd_rand random(rank.id() + 1);
      for (const std::size_t count : {20'000, 150'000, 850'001}) {
        std::vector<float> values(count);
        for (float& value : values) value = static_cast<float>(random());
        co_await world.allreduce(values);
        if (rank.id() == 0) sums.push_back(std::move(values));
      }
    });
    return sums;
  };
  const auto near = sums_at(10us);
  CHECK((sums_at(500us) == near));
  CHECK((sums_at(20ms) == near));
}

TEST_CASE("a large call keeps a long link full") {
  static constexpr std::size_t kBytes = std::size_t{48} << 20U;
  constexpr double kRate = 250e6;
  const Duration latency = GENERATE(2ms, 20ms);
  const std::vector<int> nodes = GENERATE(values<std::vector<int>>({{0, 1}, {0, 0, 1}}));
  // What share of the buffer must cross each way.
  const auto [call, share] = GENERATE(table<std::string, double>(
      {{"allreduce", 1}, {"broadcast", 1}, {"allgather", 2.0 / 3}, {"reduce_scatter", 2.0 / 3}}));
  CAPTURE(latency.count(), nodes, call);
  Duration took{};
  const SimOptions options{.ranks = static_cast<int>(nodes.size()),
                           .nodes = nodes,
                           .between_nodes = {latency, kRate},
                           .jitter = false};
  simulate(options, [&, call = call](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<int> all(kBytes / sizeof(int));
    std::vector<int> own(all.size() / world.size());
    co_await world.barrier();
    const Duration began = rank.now();
    if (call == "allreduce") co_await world.allreduce(all);
    if (call == "broadcast") co_await world.broadcast(all, 0);
    if (call == "allgather") co_await world.allgather(own, all);
    if (call == "reduce_scatter") co_await world.reduce_scatter(all, own);
    took = std::max(took, rank.now() - began);
  });
  const std::chrono::duration<double> sending(share * kBytes / kRate);
  CHECK(took < 1.1 * sending + 5 * latency);
}

}  // namespace
}  // namespace rondo::test
