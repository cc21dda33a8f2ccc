// Who is gone, in jobs so large that most ranks have no link to one another.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/runtime.hpp>

#include <numeric>
#include <random>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Present {
  int handle(int value) const { return value; }
};

Task<Error> fate_of(int peer) { return error_of(this_rank().lookup<Present>(peer, "nobody")); }

std::size_t links_of_this_rank() { return detail::Network::current().router.linked_ranks().size(); }

TEST_CASE("no rank that has finished is taken for dead, however the ranks leave") {
  int asked = 0;
  explore(150, [&](std::uint64_t seed) {
    std::mt19937_64 random(seed);
    SimOptions options{.ranks = 3 + static_cast<int>(random() % 40), .seed = seed};
    const Duration spread = std::array<Duration, 3>{1ns, 20us, 1s}[seed % 3];
    std::vector<bool> stays(options.ranks);
    for (int rank = 0; rank < options.ranks; ++rank) {
      if (seed % 2 == 0) options.nodes.push_back(rank / 4);
      stays[rank] = rank == static_cast<int>(seed) % options.ranks || random() % 12 == 0;
      if (random() % 6 == 0) {
        options.faults.push_back(Fault::pause(rank, random() % 50'000 * 1ns, random() % 90 * 1s));
      }
    }
    simulate(options, [&](Rank& rank) -> Task<> {
      if (!stays[rank.id()]) co_return co_await rank.sleep(spread * (rank.random() % 100) / 100);
      co_await rank.sleep(rank.random() % 2 * 100s);
      for (int peer = 0; peer < rank.size(); ++peer) {
        if (stays[peer]) continue;
        const Error fate = co_await fate_of(peer);
        if (fate.code() != Code::rank_finished) throw Error(fate);
        ++asked;
      }
    });
  });
  CHECK(asked > 0);
}

TEST_CASE("nor in a real job, where all but one leave at once") {
  on_ranks(GENERATE("shm", "tcp"), 40, [](Rank& rank) -> Task<> {
    for (int peer = 1; rank.id() == 0 && peer < rank.size(); ++peer) {
      const Error fate = co_await fate_of(peer);
      CHECK(fate.code() == Code::rank_finished);
    }
  });
}

TEST_CASE("a death or a failure is named by every rank at once, although one is late") {
  const bool throws = GENERATE(false, true);
  explore(8, [&](std::uint64_t seed) {
    const int victim = static_cast<int>(seed * 13 % 100);
    const int late = (victim + 1) % 100;
    SimOptions options{.ranks = 100, .seed = seed, .faults = {Fault::pause(late, 1ms, 1h)}};
    if (!throws) options.faults.push_back(Fault::crash(victim, 5s));
    int named = 0;
    const auto run = [&] {
      simulate(options, [&](Rank& rank) -> Task<> {
        const Communicator world = co_await Communicator::world(rank);
        co_await rank.sleep(rank.id() == victim ? 5s : 1s);
        if (rank.id() == victim) throw std::runtime_error("out of tea");
        const Error error = co_await error_of(world.barrier());
        if (rank.id() == late) co_return;
        CHECK(error.ranks() == std::vector{victim});
        CHECK_THAT(error.what(), contains(throws ? "out of tea" : "died"));
        CHECK(rank.now() < 5500ms);
        ++named;
      });
    };
    if (throws) CHECK_THAT(error_of(run).what(), contains("out of tea"));
    if (!throws) run();
    CHECK(named == 98);
  });
}

TEST_CASE("a late rank makes no rank dial every other, and is named in one warning") {
  std::size_t most_links = 0;
  const std::string warnings = stderr_of([&] {
    simulate({.ranks = 256}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      if (rank.id() == 77) co_await rank.sleep(90s);
      int count = 1;
      co_await world.allreduce(one(count));
      CHECK(count == 256);
      most_links = std::max(most_links, links_of_this_rank());
    });
  });
  CHECK(most_links <= 3 * 8);
  CHECK(lines_of(warnings).size() == 1);
  CHECK_THAT(warnings, contains("has waited for 60 s: rank 77 has not made this call"));
}

TEST_CASE("a timeout in a large job names the ranks that are busy, and those that are behind") {
  const SimOptions options{.ranks = 70, .faults = {Fault::pause(0, 1ms, 1min)}, .timeout = 5s};
  simulate(options, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    co_await rank.sleep(rank.id() == 40 ? 30s : 1s);
    const Error error = co_await error_of(world.barrier());
    CHECK(error.ranks() == std::vector{0, 40});
    CHECK_THAT(error.what(),
               contains("rank 40 has not made this call, and rank 0 does not answer"));
  });
}

TEST_CASE("the steps that a rank takes to leave grow as the logarithm of the job's size") {
  const auto mean_steps = [](int ranks) {
    const SimReport report =
        simulate({.ranks = ranks, .jitter = false}, [](Rank&) { return yield(); });
    return static_cast<double>(std::reduce(report.steps.begin(), report.steps.end())) / ranks;
  };
  CHECK(mean_steps(512) < 2.5 * mean_steps(32));
}

TEST_CASE("a cut link is no death to any third rank") {
  explore(10, {.ranks = 20, .faults = {Fault::cut(3, 4, 1s)}}, [](Rank& rank) -> Task<> {
    rank.spawn<Present>(ActorOptions{.name = "present"});
    co_await rank.sleep(1min);
    for (const int peer : {3, 4}) {
      const Result<ActorRef<Present>> found =
          co_await attempt(rank.lookup<Present>(peer, "present"));
      CHECK(static_cast<bool>(found) == (rank.id() + peer != 7 || rank.id() == peer));
    }
    co_await rank.sleep(1min);
  });
}

TEST_CASE("a rank that nobody saw die is dead once it has refused for the host timeout") {
  // All that have a link to it are busy.
  SimOptions options{.ranks = 20, .faults = {Fault::crash(10, 2s)}, .jitter = false};
  for (const int watcher : {6, 8, 9, 11, 12, 14}) {
    options.faults.push_back(Fault::pause(watcher, 1s, watcher == 9 ? 5min : 1h));
  }
  simulate(options, [](Rank& rank) -> Task<> {
    co_await rank.sleep(rank.id() == 0 ? 3s : 2h);
    if (rank.id() != 0) co_return;
    const Error fate = co_await fate_of(10);
    CHECK(fate.code() == Code::rank_lost);
    // It might have finished, and only one of its heirs can say that it has not.
    CHECK(rank.now() > 5min);
    CHECK(rank.now() < 6min);
  });
}

TEST_CASE("a revocation reaches a rank that first needs its author after that has left") {
  explore(20, {.ranks = 40}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const Communicator far = co_await world.split(rank.id() % 17 == 3 ? 1 : 0);
    if (rank.id() == 3) {
      int value = 0;
      co_await error_of(far.broadcast(one(value), 9));
    } else if (rank.id() == 20) {
      co_await rank.sleep(1s);
      int value = 0;
      const Error error = co_await error_of(far.receive(one(value), 0));
      CHECK_THAT(error.what(), contains("failed on rank 3: the root is 9"));
    } else {
      co_await rank.sleep(2s);
    }
  });
}

}  // namespace
}  // namespace rondo::test
