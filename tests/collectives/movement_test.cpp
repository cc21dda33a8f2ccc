#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/runtime.hpp>

#include <array>
#include <numeric>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

std::vector<int> counting(std::size_t count, int first) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Task<> broadcast_and_gather(Rank& rank) {
  const Communicator world = co_await Communicator::world(rank);
  detail::CollectiveActor::of(world).exchange().chunk_bytes = 1000;
  const std::array<std::size_t, 4> counts{0, 1, 250, 1777};
  for (const std::size_t count : counts) {
    for (int root = 0; root < rank.size(); ++root) {
      std::vector<int> values = counting(count, 10'000 * rank.id());
      co_await world.broadcast(values, root);
      REQUIRE((values == counting(count, 10'000 * root)));
    }
    const std::vector<int> own = counting(count, static_cast<int>(count) * rank.id());
    std::vector<int> all(count * rank.size(), -1);
    co_await world.allgather(own, all);
    REQUIRE((all == counting(all.size(), 0)));
  }
}

TEST_CASE("broadcast from every root, and allgather, put each element in its place") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(range(1, 10));
  CAPTURE(transport, ranks);
  on_ranks(transport, ranks, broadcast_and_gather);
}

TEST_CASE("broadcast and allgather are right under many schedules") {
  explore(45, [](std::uint64_t seed) {
    simulate({.ranks = 1 + static_cast<int>(seed % 9), .seed = seed}, broadcast_and_gather);
  });
}

TEST_CASE("nobody leaves a barrier before the last rank has come") {
  const std::string transport = GENERATE(from_range(transports()));
  const int ranks = GENERATE(1, 2, 3, 6, 9);
  std::vector<int> arrivals(ranks);
  on_ranks(transport, ranks, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    for (int late = 0; late < ranks; ++late) {
      if (rank.id() == late) co_await rank.sleep(3ms);
      ++arrivals[late];
      co_await world.barrier();
      CHECK(arrivals[late] == ranks);
    }
  });
}

}  // namespace
}  // namespace rondo::test
