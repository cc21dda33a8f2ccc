#include <rondo/runtime/runtime.hpp>

#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

/// Back to back, so that one call's leftovers would spoil the next.
Task<> every_method(Communicator group, std::uint64_t seed, std::size_t most) {
  std::vector<Method> methods = all_methods();
  std::ranges::shuffle(methods, std::mt19937_64(seed));
  for (const Method method : methods) {
    const Trial trial = Trial::random(method, group.size(), seed, most);
    if (trial.suits(group)) co_await trial.run(group);
  }
}

App trying_every_method(std::uint64_t seed, std::size_t chunk_bytes, std::size_t most) {
  return [=](Rank& rank) -> Task<> {
    co_await every_method(co_await world_with_chunks(rank, chunk_bytes), seed, most);
  };
}

TEST_CASE("every method is right with the window of a long link") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const std::vector<std::vector<int>> layouts{{0, 1}, {0, 1, 2}, {0, 1, 0, 2, 1}};
    const std::vector<int>& nodes = layouts[seed % 3];
    const SimOptions options{
        .ranks = static_cast<int>(nodes.size()),
        .seed = seed,
        .nodes = nodes,
        .between_nodes = {std::chrono::microseconds(seed < 3 ? 400 : 700), 1e9}};
    CHECK_NOTHROW(simulate(options, trying_every_method(seed, 24, 300)));
  }
}

TEST_CASE("every operation and algorithm gives the serial answer, on any layout and schedule") {
  explore(160, [](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimOptions options{.ranks = 1 + static_cast<int>(random() % 11), .seed = seed};
    const std::uint64_t nodes = seed % 2 == 0 ? 1 : 2 + random() % 4;
    for (int i = 0; i < options.ranks; ++i) {
      options.nodes.push_back(static_cast<int>(random() % nodes));
    }
    if (seed % 4 == 1) std::ranges::sort(options.nodes);
    const std::size_t chunk_bytes = std::array{24, 64, 200, 65536}[random() % 4];
    CHECK_NOTHROW(simulate(options, trying_every_method(seed, chunk_bytes, 120)));
  });
}

TEST_CASE("they do on a node with as many ranks as a board holds, and with one more") {
  const int ranks = detail::SharedSlots::kMostMembers + GENERATE(0, 1);
  CHECK_NOTHROW(simulate({.ranks = ranks}, trying_every_method(ranks, 64, 20)));
}

TEST_CASE("they do on every transport") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(2, 3, 6);
  CAPTURE(transport, ranks);
  CHECK_NOTHROW(on_ranks(transport, ranks, trying_every_method(ranks, 1024, 1500)));
}

TEST_CASE("they do with whole chunks, and where shared memory and TCP mix") {
  const auto nodes = GENERATE(values<std::vector<int>>({{0, 0}, {0, 0, 0, 1}, {0, 1, 0, 1, 2}}));
  CHECK_NOTHROW(on_nodes(nodes, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await every_method(world, 7, nodes.size() == 2 ? 60'000 : 3000);
    for (const Algorithm algorithm : {Algorithm::automatic, Algorithm::ring}) {
      std::vector<int> values(2'100'001, 1 << rank.id());  // Enough to be copied past the caches.
      co_await world.with_algorithm(algorithm).allreduce(values);
      const bool right = values == std::vector(values.size(), (1 << rank.size()) - 1);
      CHECK(right);
    }
  }));
}

TEST_CASE("shared buffers are summed in place, whether they stay in the cache or stream") {
  const std::size_t count = GENERATE(2'100'001, 9'000'001);
  CHECK_NOTHROW(on_ranks("shm", 3, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    SharedVector<int> values(count);
    std::iota(values.begin(), values.end(), rank.id());
    co_await world.allreduce(values);
    int wrong = 0;
    for (int i = 0; const int value : values) wrong += value == 3 * ++i ? 0 : 1;
    CHECK(wrong == 0);
  }));
}

TEST_CASE("the ring is right around every boundary between its chunks") {
  const int ranks = GENERATE(range(1, 7));
  CHECK_NOTHROW(simulate({.ranks = ranks}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await world_with_chunks(rank, 1024);
    const std::size_t full = 512 * static_cast<std::size_t>(rank.size());
    const std::array<std::size_t, 8> counts{0,        255,  256,      257,
                                            full - 1, full, full + 1, 2 * full + 7};
    for (const std::size_t count : counts) {
      const Trial trial{.method = {Operation::allreduce, Algorithm::ring}, .count = count};
      co_await trial.run(world);
    }
  }));
}

TEST_CASE("a user's function reduces any type, and a scan keeps the order of the ranks") {
  struct Digits {
    double value;
    char length;  // Leaves padding.
  };
  const auto append = [](const Digits& a, const Digits& b) {
    return Digits{a.value * std::pow(10, b.length) + b.value,
                  static_cast<char>(a.length + b.length)};
  };
  simulate({.ranks = 5, .nodes = {0, 1, 0, 1, 0}}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await world_with_chunks(rank, 100);
    std::vector<Digits> own(40, {rank.id() + 1.0, 1});
    std::vector<Digits> prefix(40);
    co_await world.scan(own, prefix, append);
    CHECK(prefix.back().value == std::floor(12345 / std::pow(10, 4 - rank.id())));
    const auto larger = [](const Digits& a, const Digits& b) { return a.value > b.value ? a : b; };
    co_await world.allreduce(own, larger);
    CHECK(std::ranges::count(own, 5.0, &Digits::value) == 40);
  });
}

TEST_CASE("several local buffers all count, and all get the result") {
  on_ranks(GENERATE(from_range(transports())), 3, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<std::vector<int>> buffers;
    for (int i = 0; i <= rank.id(); ++i) buffers.emplace_back(700, 10 * rank.id() + i);
    co_await world.allreduce_buffers(buffers);
    for (const auto& buffer : buffers) {
      CHECK(std::ranges::count(buffer, 0 + 10 + 11 + 20 + 21 + 22) == 700);
    }
    buffers.assign(2, std::vector(5, rank.id()));
    buffers[1][0] += 5;
    co_await world.allreduce_buffers(buffers, average);
    CHECK(buffers[1][0] == (2 * 3 + 3 * 5) / 6);
  });
}

TEST_CASE("floating-point sums have the same bits on every rank and under every schedule") {
  for (const Method method : all_methods()) {
    if (method.operation != Operation::allreduce) continue;
    CAPTURE(to_string(method.algorithm));
    SimOptions options{.ranks = 7, .nodes = {0, 1, 1, 0, 2, 0, 0}};
    if (method.algorithm == Algorithm::direct) options.nodes.clear();
    std::vector<float> first;
    explore(4, options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await world_with_chunks(rank, 1024);
      std::mt19937 random(rank.id());
      std::vector<float> values(1001);
      for (float& value : values) value = 1e6F / static_cast<float>(random() % 9973 + 1);
      co_await world.with_algorithm(method.algorithm).allreduce(values);
      if (first.empty()) first = values;
      CHECK((first == values));
    });
  }
}

TEST_CASE("calls that are started together run in the order given") {
  explore(30, {.ranks = 4}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<int> ones(900, 1);
    std::vector<double> halves(3, 0.5);
    co_await when_all(world.allreduce(ones), world.barrier(), world.allreduce(halves));
    CHECK(ones.back() == 4);
    CHECK(halves.back() == 2.0);
  });
}

TEST_CASE("nobody leaves a barrier before the last rank has come") {
  const auto nodes = GENERATE(values<std::vector<int>>(
      {{0}, {0, 0, 0}, {0, 1, 2, 3, 4, 5}, {0, 0, 0, 1}, {0, 1, 2, 0, 1, 2, 0}}));
  const int ranks = static_cast<int>(nodes.size());
  std::vector<int> arrivals(ranks);
  simulate({.ranks = ranks, .nodes = nodes}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    for (int late = 0; late < ranks; ++late) {
      if (rank.id() == late) co_await rank.sleep(1s);
      ++arrivals[late];
      co_await world.barrier();
      CHECK(arrivals[late] == ranks);
    }
  });
}

TEST_CASE("the algorithm follows the size and the layout") {
  using enum Algorithm;
  const auto [nodes, bytes, picked] = GENERATE(table<std::vector<int>, std::size_t, Algorithm>({
      {{0, 0, 0, 0}, 1 << 20, direct},
      {{0, 0, 0, 1}, 8, hierarchical},
      {{0, 1, 2, 3}, 8, recursive_doubling},
      {{0, 1, 2, 3}, 200'000, halving_doubling},
      {{0, 1, 2, 3}, 4 << 20, ring},
      {{0, 1}, 256 << 10, recursive_doubling},
      {{0, 1}, 1 << 20, halving_doubling},
      {{0, 1}, 4 << 20, ring},
  }));
  Algorithm used = automatic;
  const int ranks = static_cast<int>(nodes.size());
  simulate({.ranks = ranks, .nodes = nodes}, [&used, size = bytes](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<char> values(size);
    co_await world.allreduce(values);
    used = world.last_algorithm();
  });
  CHECK(used == picked);
}

// It takes 9 GiB, so it runs only by name.
TEST_CASE("a buffer above 4 GiB is reduced whole", "[.huge]") {
  on_ranks(GENERATE("shm", "tcp"), 2, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::string values((std::size_t{1} << 32U) + 12345, static_cast<char>(rank.id() + 1));
    values.back() = 20;
    co_await world.allreduce(values);
    CHECK(values.find_first_not_of('\3') == values.size() - 1);
    CHECK(values.back() == 40);
  });
}

}  // namespace
}  // namespace rondo::test
