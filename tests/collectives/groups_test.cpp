#include <rondo/runtime/runtime.hpp>

#include <fstream>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

/// The job's rank of each member, as the members themselves say.
Task<std::vector<int>> roll_of(Communicator group) {
  const std::array own{this_rank().id()};
  std::vector<int> all(group.size());
  co_await group.allgather(own, all);
  CHECK(all == group.members());
  co_return all;
}

TEST_CASE("split orders each colour by key and then by rank") {
  on_ranks(GENERATE(from_range(transports())), 6, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const bool is_odd = rank.id() % 2 == 1;
    const Communicator half = co_await world.split(is_odd ? -7 : 3, rank.id() >= 4 ? -1 : 0);
    const std::vector<int> roll = co_await roll_of(half);
    CHECK(roll == (is_odd ? std::vector{5, 1, 3} : std::vector{4, 0, 2}));
    const std::vector<int> again = co_await roll_of(co_await half.duplicate());
    CHECK(again == roll);
  });
}

TEST_CASE("a subgroup needs only its members, and has its own topology") {
  simulate({.ranks = 5, .nodes = {0, 1, 0, 1, 0}}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    if (rank.id() == 0 || rank.id() == 3) co_return;
    const std::vector<int> wanted{4, 1, 2};
    const Communicator group = co_await world.subgroup(wanted);
    const std::vector<int> roll = co_await roll_of(group);
    CHECK(roll == wanted);
    CHECK(group.topology().nodes == std::vector<std::vector<int>>{{0, 2}, {1}});
  });
}

TEST_CASE("the node and leader groups follow the layout") {
  on_nodes({0, 1, 0, 1, 0}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const std::vector<int> local = co_await roll_of(co_await world.node_group());
    CHECK(local == (rank.id() % 2 == 0 ? std::vector{0, 2, 4} : std::vector{1, 3}));
    const std::optional<Communicator> leaders = co_await world.leader_group();
    CHECK(leaders.has_value() == (rank.id() < 2));
    if (!leaders) co_return;
    const std::vector<int> upper = co_await roll_of(*leaders);
    CHECK(upper == std::vector{0, 1});
  });
}

Task<> some_trials(Communicator group, std::uint64_t seed) {
  detail::CollectiveActor::of(group).set_chunk_bytes(128);
  const std::vector<Method> methods = all_methods();
  for (std::uint64_t i = seed; i < seed + 4; ++i) {
    const Trial trial = Trial::random(methods[i * 7 % methods.size()], group.size(), i, 100);
    if (trial.suits(group)) co_await trial.run(group);
  }
}

TEST_CASE("groups that overlap run at once, in any order") {
  explore(40, [](std::uint64_t seed) {
    CHECK_NOTHROW(simulate({.ranks = 6, .seed = seed}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      std::vector<Task<>> calls;
      calls.push_back(some_trials(co_await world.split(rank.id() / 3), seed));
      calls.push_back(some_trials(co_await world.split(rank.id() % 3), seed + 1));
      calls.push_back(some_trials(co_await world.duplicate(), seed + 2));
      calls.push_back(some_trials(world, seed + 3));
      std::ranges::rotate(calls, calls.begin() + rank.id() % 4);
      co_await when_all(std::move(calls));
    }));
  });
}

TEST_CASE("a group that fails, or loses a member, leaves the others alone") {
  simulate({.ranks = 4, .faults = {Fault::crash(3, 1s)}}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Communicator copy = co_await world.duplicate();
    const Communicator pair = co_await world.split(rank.id() / 2);
    std::vector<int> values(rank.id());
    co_await error_of(copy.allreduce(values));
    co_await world.barrier();
    co_await rank.sleep(2s);
    const Result<> result = co_await attempt(pair.barrier());
    CHECK(static_cast<bool>(result) == (rank.id() < 2));
  });
}

TEST_CASE("wrong lists of members are refused") {
  const auto [one, other, why] = GENERATE(table<std::vector<int>, std::vector<int>, std::string>({
      {{0, 1, 2}, {0, 1, 2}, "there is no rank 2 in a group of 2"},
      {{0, 1, 1}, {0, 1, 1}, "rank 1 is in the subgroup twice"},
      {{1}, {0}, "a subgroup that it is not in"},
      {{0, 1}, {1, 0}, "does not match"},
  }));
  const std::array lists{one, other};
  const std::string expected = why;
  simulate({.ranks = 2}, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Error error = co_await error_of(world.subgroup(lists[rank.id()]));
    CHECK_THAT(error.what(), contains(expected));
  });
}

int shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) {
    count += line.find("memfd:") != std::string::npos ? 1 : 0;
  }
  return count;
}

TEST_CASE("groups that are dropped give their shared memory back") {
  on_ranks("shm", 2, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.barrier();
    const int before = shared_mappings();
    for (int i = 0; i < 100; ++i) co_await roll_of(co_await world.duplicate());
    CHECK(before > 0);
    CHECK(shared_mappings() <= before + 4);
    co_await world.barrier();
  });
}

}  // namespace
}  // namespace rondo::test
