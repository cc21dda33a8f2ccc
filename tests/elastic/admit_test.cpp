#include <rondo/runtime/net/network.hpp>

#include "elastic/career.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Whereabouts {
  int handle(int /*question*/) { return this_rank().id(); }
};

Task<Communicator> admit_until(Communicator group, int newest) {
  while (group.members().back() < newest) {
    co_await this_rank().sleep(1ms);
    group = co_await group.admit();
  }
  co_return group;
}

TEST_CASE("a newcomer gets a new number, and all get a group with its topology") {
  int ended = 0;
  const SimOptions options{.ranks = 3,
                           .nodes = {0, 5, 5},
                           .faults = {Fault::crash(0, 2ms), Fault::join(10ms, 7),
                                      Fault::join(200ms, 5), Fault::join(400ms, 7)}};
  explore(20, options, [&](Rank& rank) -> Task<> {
    const Communicator first = co_await Communicator::world(rank);
    const Communicator group = co_await admit_until(first, 5);
    CHECK(group.members() == std::vector{1, 2, 3, 4, 5});
    CHECK(group.topology().nodes == std::vector<std::vector<int>>{{0, 1, 3}, {2, 4}});
    CHECK(rank.size() == 3);
    CHECK(rank.is_newcomer() == (rank.id() > 2));
    std::vector<int> sums(50'000, rank.id());
    co_await group.allreduce(sums);
    CHECK(std::ranges::count(sums, 15) == 50'000);
    ++ended;
  });
  CHECK(ended == 100);
}

TEST_CASE("with nobody waiting, to admit costs one allreduce") {
  const auto frames_of = [](bool admits) {
    return simulate({.ranks = 4, .nodes = {0, 1, 2, 3}, .jitter = false},
                    [&](Rank& rank) -> Task<> {
                      const Communicator world = co_await Communicator::world(rank);
                      for (int value = 0, round = 0; round < 10; ++round) {
                        if (!admits) co_await world.allreduce(one(value));
                        if (admits) value = (co_await world.admit()).epoch();
                        CHECK(value == 0);
                      }
                    })
        .frames;
  };
  CHECK(frames_of(true) == frames_of(false));
}

TEST_CASE("actors can be spawned, looked up and watched on a newcomer, and from it") {
  int checked = 0;
  const SimOptions options{.ranks = 2, .faults = {Fault::join(1ms), Fault::crash(2, 1s)}};
  explore(20, options, [&](Rank& rank) -> Task<> {
    rank.spawn<Whereabouts>({.name = "own"});
    const Communicator first = co_await Communicator::world(rank);
    co_await admit_until(first, 2);
    const int other = rank.is_newcomer() ? 0 : 2;
    const auto spawned = co_await rank.spawn_on<Whereabouts>(other);
    const auto found = co_await rank.lookup<Whereabouts>(other, "own");
    const int sum = co_await spawned.ask(0) + co_await found.ask(0);
    CHECK(sum == 2 * other);
    const Result<> end = co_await spawned.stopped();
    CHECK(end.error().ranks() == std::vector{2});
    ++checked;
    co_await rank.linger();
  });
  CHECK(checked == 40);
}

TEST_CASE("only the latest group of the whole job admits newcomers") {
  simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Communicator twin = co_await world.duplicate();
    const Communicator next = co_await world.shrink();
    for (const Communicator* group : {&twin, &world}) {
      const Error error = co_await error_of(group->admit());
      CHECK_THAT(error.what(), contains("cannot admit newcomers"));
    }
    co_await next.admit();
  });
}

TEST_CASE("a majority evicts a member that is stuck, and a minority never does") {
  const int stuck = GENERATE(1, 2);
  std::map<int, int> sizes;
  stderr_of([&] {
    simulate({.ranks = 4}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      world.evict_after(1s);
      if (rank.id() < stuck) co_await rank.sleep(20s);
      const Result<Communicator> next = co_await attempt(world.admit());
      sizes[rank.id()] = next ? next->size() : 0;
      CHECK((rank.now() < 3s) == (stuck == 1 && rank.id() > 0));
    });
  });
  const int size = stuck == 1 ? 3 : 4;
  CHECK(sizes == std::map<int, int>{{0, stuck == 1 ? 0 : 4}, {1, size}, {2, size}, {3, size}});
}

TEST_CASE("a member that lacks a majority does not take with it those that have one") {
  SimOptions options{.ranks = 5, .nodes = {0, 1, 2, 3, 4}, .host_timeout = 1s};
  for (const int other : {2, 3, 4}) options.faults.push_back(Fault::cut(0, other, 1ms));
  std::set<int> survivors;
  simulate(options, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.barrier();
    co_await rank.sleep(5s);
    const Result<Communicator> next = co_await attempt(world.shrink());
    if (next) survivors.insert(rank.id());
  });
  CHECK(survivors == std::set{1, 2, 3, 4});
}

TEST_CASE("ranks that have long been gone are forgotten, but stay dead") {
  constexpr int kTurns = 80;
  SimOptions options{.ranks = 3};
  for (int turn = 1; turn <= kTurns; ++turn) {
    options.faults.push_back(Fault::crash(turn, 200ms * turn));
    options.faults.push_back(Fault::join(200ms * turn + 100ms));
  }
  simulate(options, [&](Rank& rank) -> Task<> {
    for (Communicator group = co_await Communicator::world(rank);
         group.members().back() < kTurns + 2;) {
      co_await rank.sleep(30ms);
      group = co_await group.admit();
    }
    CHECK(detail::Network::current().membership.lost_in_order().size() < 70);
    CHECK(detail::Network::current().peers.newcomer(5) == nullptr);
    const Error error = co_await error_of(rank.lookup<Whereabouts>(5, "any"));
    CHECK_THAT(error.what(), contains("rank 5 is no longer in the job"));
    co_await rank.linger();
  });
}

TEST_CASE("a job that admits nobody ends as if no newcomer had come") {
  int started = 0;
  const SimReport report =
      simulate({.ranks = 2, .faults = {Fault::join(1ms), Fault::join(1h)}}, [&](Rank& rank) {
        ++started;
        return rank.sleep(1s);
      });
  CHECK(started == 2);
  CHECK(report.crashed.empty());
}

}  // namespace
}  // namespace rondo::test
