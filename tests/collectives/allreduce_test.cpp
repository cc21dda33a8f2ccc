#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/runtime.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

/// Differs for every rank and place, so that a chunk in the wrong place or counted twice shows.
std::uint32_t input(int rank, std::size_t i) {
  return static_cast<std::uint32_t>((i + 1) * 2654435761U ^ (rank + 1) * 40503U);
}

Task<> check_sum(Communicator world, std::size_t count) {
  std::vector<std::uint32_t> values(count);
  std::vector<std::uint32_t> expected(count);
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = input(world.rank(), i);
    for (int rank = 0; rank < world.size(); ++rank) expected[i] += input(rank, i);
  }
  co_await world.allreduce(values);
  const bool right = values == expected;
  INFO("count " << count << " on rank " << world.rank() << " of " << world.size());
  REQUIRE(right);
}

Task<> sums_of_awkward_sizes(Rank& rank) {
  const Communicator world = co_await Communicator::world(rank);
  const std::size_t full = 2 * 256 * static_cast<std::size_t>(rank.size());
  const std::array<std::size_t, 11> counts{0,        1,    255,      256, 257,         0,
                                           full - 1, full, full + 1, 1,   3 * full + 7};
  for (const std::size_t count : counts) co_await check_sum(world, count);
}

TEST_CASE("allreduce gives the serial sum, back to back, around every chunk boundary") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(range(1, 10));
  CAPTURE(transport, ranks);
  on_ranks(transport, ranks, sums_of_awkward_sizes);
}

TEST_CASE("allreduce is right under many schedules") {
  explore(108, [](std::uint64_t seed) {
    simulate({.ranks = 1 + static_cast<int>(seed % 9), .seed = seed}, sums_of_awkward_sizes);
  });
}

TEST_CASE("a buffer of many segments goes round whole") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(2, 3);
  CAPTURE(transport, ranks);
  on_ranks(transport, ranks, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await check_sum(world, 2'100'001);  // Enough to be copied past the caches.
    detail::CollectiveActor::of(world).exchange().chunk_bytes = 12;
    for (std::size_t count = 0; count < 60; ++count) co_await check_sum(world, count);
  });
}

TEST_CASE("ranks on several nodes mix shared memory and TCP in one ring") {
  on_nodes({0, 1, 0, 0, 1}, sums_of_awkward_sizes);
}

TEST_CASE("each built-in reduction, and a user's own, gives what a loop gives") {
  struct Span {
    double low;
    double high;
    char tag;  // Leaves padding.
  };
  on_ranks(GENERATE(from_range(transports())), 4, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const double own = std::array{3.0, -2.0, 0.5, 7.0}[rank.id()];
    const std::array<std::pair<Reduction, double>, 4> cases{
        {{sum, 8.5}, {product, -21}, {min, -2}, {max, 7}}};
    for (const auto& each : cases) {
      std::vector<double> values(1031, own);
      co_await world.allreduce(values, each.first);
      CHECK(std::ranges::count(values, each.second) == 1031);
    }

    std::vector<Span> spans(3000, {own, own, 'x'});
    int calls = 0;
    const auto widen = [&calls](const Span& a, const Span& b) {
      ++calls;
      return Span{std::min(a.low, b.low), std::max(a.high, b.high), a.tag};
    };
    co_await world.allreduce(spans, widen);
    CHECK(std::ranges::all_of(spans, [](const Span& s) { return s.low == -2 && s.high == 7; }));
    CHECK(calls == 3 * 3000 / 4);
  });
}

TEST_CASE("several local buffers all count, and all get the result") {
  on_ranks(GENERATE(from_range(transports())), 3, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<std::vector<int>> buffers;
    for (int i = 0; i <= rank.id(); ++i) buffers.emplace_back(700, 10 * rank.id() + i);
    co_await world.allreduce_buffers(buffers);
    for (const auto& buffer : buffers)
      CHECK(std::ranges::count(buffer, 0 + 10 + 11 + 20 + 21 + 22) == 700);
  });
}

TEST_CASE("floating-point sums have the same bits on every rank and under every schedule") {
  std::vector<float> first;
  explore(10, [&](std::uint64_t seed) {
    simulate({.ranks = 5, .seed = seed}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      std::vector<float> values(3001);
      for (std::size_t i = 0; i < values.size(); ++i)
        values[i] = 1e6F / static_cast<float>(input(rank.id(), i) % 9973 + 1);
      co_await world.allreduce(values);
      if (first.empty()) first = values;
      CHECK(std::memcmp(first.data(), values.data(), values.size() * sizeof(float)) == 0);
    });
  });
}

TEST_CASE("the ring sends 2(P-1)/P of the buffer from each rank") {
  const int ranks = GENERATE(2, 5, 8);
  constexpr std::size_t kBytes = 400'000;
  const SimReport report = simulate({.ranks = ranks}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<float> values(kBytes / sizeof(float));
    co_await world.allreduce(values);
  });
  const std::uint64_t goodbyes = 2 * ranks * 9;
  CHECK(report.bytes >= 2 * (ranks - 1) * kBytes);
  CHECK(report.bytes <= 2 * (ranks - 1) * kBytes + goodbyes);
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

}  // namespace
}  // namespace rondo::test
