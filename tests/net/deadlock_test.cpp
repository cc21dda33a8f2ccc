// Real jobs that can go no further, and some that only look so.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <future>
#include <thread>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Absent {
  void handle(int /*value*/) const {}
};

/// The failure of each rank, or nothing. Jobs take seconds of waiting, so they run side by side.
using Failures = std::vector<std::optional<Error>>;
std::future<Failures> start_job(Transport transport, int ranks, Task<> (*program)(Rank&)) {
  return std::async(std::launch::async, [=] {
    Failures failures(ranks);
    std::vector<std::jthread> threads;
    for (const Options& options : local_job(ranks, {.transport = transport})) {
      threads.emplace_back([&failures, program, options] {
        try {
          on_one_loop({options}, program);
        } catch (const Error& error) {
          failures[options.rank.value()] = error;
        }
      });
    }
    threads.clear();
    return failures;
  });
}

/// Ranks 0 and 5 finish, rank 1 waits for a name that never comes, and the rest for rank 1.
Task<> wait_in_vain(Rank& rank) {
  const Communicator world = co_await Communicator::world(rank);
  int value = 0;
  if (rank.id() == 0 || rank.id() == 5) co_return;
  if (rank.id() == 1) co_await rank.lookup<Absent>(2, "misspelt");
  co_await world.receive(one(value), 1);
}

/// Rank 0 waits for rank 1, which `busy` keeps for longer than a deadlock takes to be found.
template <Task<> (*kBusy)(Rank&, Communicator)>
Task<> wait_for_busy(Rank& rank) {
  const Communicator world = co_await Communicator::world(rank);
  if (rank.id() == 1) co_await kBusy(rank, world);
  co_await world.barrier();
}

Task<> sleep_long(Rank& rank, Communicator /*world*/) { return rank.sleep(4s); }
Task<> compute(Rank& /*rank*/, Communicator /*world*/) {
  co_return std::this_thread::sleep_for(4s);
}
Task<> compute_aside(Rank& /*rank*/, Communicator /*world*/) {
  co_await offload([] { std::this_thread::sleep_for(4s); });
}
Task<> time_out(Rank& /*rank*/, Communicator world) {
  int value = 0;
  co_await error_of(world.with_timeout(4s).receive(one(value), 0));
}

TEST_CASE("a real job that can go no further ends with the report, and no other does") {
  std::vector<std::future<Failures>> stuck;
  std::vector<std::future<Failures>> slow;
  for (const Transport transport : {Transport::shm, Transport::tcp}) {
    stuck.push_back(start_job(transport, 12, wait_in_vain));
  }
  for (const auto program : {wait_for_busy<sleep_long>, wait_for_busy<compute>,
                             wait_for_busy<compute_aside>, wait_for_busy<time_out>}) {
    slow.push_back(start_job(Transport::shm, 3, program));
  }
  for (auto& job : stuck) {
    const Failures failures = job.get();
    for (int rank = 0; rank < std::ssize(failures); ++rank) {
      CAPTURE(rank);
      REQUIRE(failures[rank].has_value() == (rank != 0 && rank != 5));
      if (!failures[rank]) continue;
      CHECK(failures[rank]->code() == Code::deadlock);
      CHECK_THAT(failures[rank]->what(),
                 contains("the job is deadlocked") &&
                     contains("rank 1  app waits for an actor named \"misspelt\" on rank 2") &&
                     contains("rank 11  app waits for a message from rank 1 with tag 0"));
    }
  }
  for (auto& job : slow) {
    for (const std::optional<Error>& failure : job.get()) CHECK(!failure);
  }
}

}  // namespace
}  // namespace rondo::test
