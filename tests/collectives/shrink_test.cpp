#include <rondo/runtime/runtime.hpp>

#include <map>
#include <random>
#include <set>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using Members = std::vector<int>;

/// The groups that each rank went through.
using Histories = std::map<int, std::vector<Members>>;

/// Makes the call until it has completed everywhere, shrinking after each failure.
Task<> persist(Communicator group, Trial trial, std::set<int> victims, Histories& histories) {
  std::vector<Members> history;
  for (;;) {
    trial.root %= group.size();
    const Result<> result = co_await attempt(trial.run(group));
    if (!result) {
      INFO(result.error().what());
      REQUIRE(result.error().code() == Code::rank_lost);
      REQUIRE(victims.contains(result.error().ranks().at(0)));
    }
    const std::int64_t completed = co_await group.agree(result ? 1 : 0);
    if (completed == 1) {
      CHECK(result);
      break;
    }
    group = co_await group.shrink();
    history.push_back(group.members());
    CHECK(group.epoch() == std::ssize(history));
  }
  histories[this_rank().id()] = history;
}

void check_histories(const Histories& histories, const SimReport& report) {
  REQUIRE(histories.size() >= report.steps.size() - report.crashed.size());
  for (const auto& [rank, history] : histories) CHECK(history == histories.begin()->second);
}

SimOptions small_job(Method method) {
  SimOptions options{.ranks = 4, .seed = 3};
  if (method.algorithm != Algorithm::direct) options.nodes = {0, 1, 0, 0};
  return options;
}

/// Long enough for several chunks, and on a board, to be lent or not.
Trial small_trial(Method method, bool shared) {
  return {.method = method, .root = 1, .shared = shared ? ~std::uint64_t{0} : 0, .count = 40};
}

TEST_CASE("after a crash at any step of any call, the survivors name it, shrink, and call again") {
  int turn = 0;
  for (const Method method : all_methods()) {
    if (method.algorithm == Algorithm::automatic) continue;
    const int victim = turn++ % 4;
    const Trial trial = small_trial(method, turn % 2 == 0);
    CAPTURE(trial.describe(), victim);
    Histories histories;
    const App app = [&](Rank& rank) -> Task<> {
      const Communicator world = co_await world_with_chunks(rank, 96);
      const std::set<int> victims{victim};
      co_await persist(world, trial, victims, histories);
    };
    SimOptions options = small_job(method);
    const std::uint64_t steps = simulate(options, app).steps[victim];
    int shrinks = 0;
    for (std::uint64_t step = 0; step < steps; ++step) {
      CAPTURE(step);
      histories.clear();
      options.faults = {Fault::crash_at_step(victim, step)};
      const SimReport report = simulate(options, app);
      CHECK(report.time < 2s);
      check_histories(histories, report);
      shrinks += static_cast<int>(histories.begin()->second.size());
    }
    CHECK(shrinks > 0);
  }
}

TEST_CASE("after a cancellation at any step of any call, nobody has a wrong result") {
  int turn = 0;
  for (const Method method : all_methods()) {
    if (method.algorithm == Algorithm::automatic) continue;
    const int quitter = turn++ % 4;
    const Trial trial = small_trial(method, true);
    SimOptions options = small_job(method);
    options.jitter = false;
    // Every step then falls on a whole microsecond.
    options.within_node = options.between_nodes = {1us, 1e15};
    int cancellations = 0;
    bool was_cancelled = true;
    for (Duration limit = 1ns; was_cancelled; limit += 1us) {
      CAPTURE(trial.describe(), quitter, limit.count());
      was_cancelled = false;
      simulate(options, [&](Rank& rank) -> Task<> {
        const Communicator world = co_await world_with_chunks(rank, 96);
        const Duration own_limit = rank.id() == quitter ? limit : forever;
        const Result<> result = co_await attempt(timeout(own_limit, trial.run(world)));
        if (!result) {
          INFO(result.error().what());
          REQUIRE(result.error().code() == (rank.id() == quitter ? Code::timeout : Code::revoked));
          was_cancelled = true;
        }
        co_await world.agree(0);
        const Communicator again = co_await world.shrink();
        REQUIRE(again.size() == 4);
        co_await trial.run(again);
      });
      cancellations += was_cancelled ? 1 : 0;
    }
    CHECK(cancellations > 0);
  }
}

TEST_CASE("survivors agree on who is left, though more die meanwhile") {
  int shrank_twice = 0;
  explore(600, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimOptions options{.ranks = 7, .seed = seed, .nodes = {0, 1, 2, 0, 1, 2, 0}};
    std::set<int> victims;
    // Low ranks lead their nodes, and coordinate the agreement.
    while (victims.size() < 3) victims.insert(static_cast<int>(random() % 5));
    std::uint64_t steps = 5;
    for (const int victim : victims) {
      options.faults.push_back(Fault::crash_at_random_step(victim, steps += 40));
    }
    const Trial trial = small_trial({Operation::allreduce, Algorithm::automatic}, false);
    Histories histories;
    const SimReport report = simulate(options, [&](Rank& rank) -> Task<> {
      co_await persist(co_await Communicator::world(rank), trial, victims, histories);
    });
    check_histories(histories, report);
    shrank_twice += histories.begin()->second.size() > 1 ? 1 : 0;
  });
  CHECK(shrank_twice > 0);
}

/// What each rank gets from a shrink after the first `side` ranks are cut off from the rest.
std::map<int, Members> shrink_after_cut(int ranks, int side, AgreementOptions agreement) {
  SimOptions options{.ranks = ranks};
  for (int rank = 0; rank < ranks; ++rank) {
    options.nodes.push_back(rank);
    for (int other = side; rank < side && other < ranks; ++other) {
      options.faults.push_back(Fault::cut(rank, other, 1s));
    }
  }
  std::map<int, Members> groups;
  simulate(options, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await world.barrier();
    co_await rank.sleep(2s);
    co_await error_of(world.barrier());
    Result<Communicator> next = co_await attempt(world.shrink(agreement));
    if (next) {
      co_await next.value().barrier();
      groups[rank.id()] = next.value().members();
    } else {
      CHECK_THAT(next.error().what(), contains("needs a majority"));
    }
  });
  return groups;
}

TEST_CASE("a cut network cannot become two jobs, unless that is asked for") {
  using Groups = std::map<int, Members>;
  CHECK(shrink_after_cut(5, 2, {}) == Groups{{2, {2, 3, 4}}, {3, {2, 3, 4}}, {4, {2, 3, 4}}});
  CHECK(shrink_after_cut(4, 2, {}).empty());
  CHECK(shrink_after_cut(4, 2, {.needs_majority = false}) ==
        Groups{{0, {0, 1}}, {1, {0, 1}}, {2, {2, 3}}, {3, {2, 3}}});
}

TEST_CASE("under random cuts and crashes, all that go on are in one and the same group") {
  int went_on = 0;
  explore(400, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimOptions options{.ranks = 5, .seed = seed, .nodes = {0, 1, 2, 3, 4}, .host_timeout = 50us};
    const auto any = [&] { return static_cast<int>(random() % 5); };
    for (int cuts = 0; cuts < 3; ++cuts) {
      const int rank = any();
      options.faults.push_back(Fault::cut(rank, (rank + 1 + any() % 4) % 5, random() % 150 * 1us));
    }
    if (seed % 2 == 0) options.faults.push_back(Fault::crash_at_random_step(any(), 20));
    std::set<Members> groups;
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      Result<Communicator> next = co_await attempt(world.shrink());
      if (next) groups.insert(next.value().members());
      if (next) CHECK(next.value().size() >= 3);
      if (!next) CHECK(next.error().code() == Code::rank_lost);
    });
    CHECK(groups.size() <= 1);
    went_on += static_cast<int>(groups.size());
  });
  CHECK(went_on > 100);
}

TEST_CASE("real ranks go on without rank 0, which held the rendezvous, and get a new topology") {
  const std::string transport = GENERATE(from_range(transports()));
  int finished = 0;
  const App app = [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    if (rank.id() == 0) co_return;
    co_await error_of(world.barrier());
    const Communicator rest = co_await world.shrink();
    CHECK(rest.rank() == rank.id() - 1);
    CHECK(rest.topology().node_of.size() == 4);
    std::vector<int> values(5000, rank.id());
    co_await rest.allreduce(values);
    CHECK(values.back() == 10);
    co_await error_of(world.barrier());
    ++finished;
  };
  on_ranks(transport, 5, app);
  CHECK(finished == 4);
}

TEST_CASE("after a shrink has met an agree, the next shrink gives all members the same group") {
  explore(10, {.ranks = 3}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Task<Error> differing =
        rank.id() == 1 ? error_of(world.shrink()) : error_of(world.agree(1));
    const Error error = co_await differing;
    CHECK(error.code() == Code::mismatch);
    const Communicator again = co_await world.shrink();
    std::array total{rank.id()};
    co_await again.allreduce(total);
    CHECK(total[0] == 3);
  });
}

TEST_CASE("a rank that lives but does not come to shrink is named") {
  simulate({.ranks = 3, .timeout = 10s}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    if (rank.id() == 2) co_return co_await rank.sleep(1min);
    const Error error = co_await error_of(world.shrink());
    CHECK(error.code() == Code::timeout);
    CHECK(error.ranks() == std::vector{2});
  });
}

}  // namespace
}  // namespace rondo::test
