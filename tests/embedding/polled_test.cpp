#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/polled_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include "polling.hpp"
#include "programs.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

using namespace rondo;
using namespace rondo::test;
using namespace std::chrono_literals;

TEST_CASE("a polled rank runs nothing before its first poll, which throws its failure") {
  bool began = false;
  PolledRank rank([&](Rank&) -> Task<> {
    began = true;
    throw std::range_error("too far");
    co_return;
  });
  CHECK(!began);
  CHECK_THROWS_AS(poll_until(rank, [] { return false; }), std::range_error);
  CHECK(began);
}

TEST_CASE("poll returns although the rank is always busy, and the descriptor asks for more") {
  bool enough = false;
  int steps = 0;
  PolledRank rank([&](Rank&) -> Task<> {
    while (!enough) {
      co_await yield();
      ++steps;
    }
  });
  poll_until(rank, [&] { return steps > 50'000; });
  enough = true;
  poll_until(rank, [] { return false; });
  CHECK(!rank.poll());
}

TEST_CASE("a polled rank's descriptor stands for its timers, its offloads and its handle") {
  std::optional<Handle> handle;
  Channel<int> numbers(1);
  int received = 0;
  PolledRank rank([&](Rank& self) -> Task<> {
    co_await self.sleep(2ms);
    co_await offload([] {});
    handle.emplace(self);
    const std::optional<int> number = co_await numbers.receive();
    received = number.value();
  });
  poll_until(rank, [&] { return handle.has_value(); });
  auto sent = std::async(std::launch::async,
                         [&] { handle->submit([&](Rank&) { return numbers.send(7); }); });
  poll_until(rank, [] { return false; });
  CHECK(received == 7);
}

TEST_CASE("a polled rank wakes for a moment that it has slept until before") {
  int sleeps = 0;
  PolledRank rank([&](Rank& self) -> Task<> {
    const Duration moment = self.now() + 2ms;
    for (; sleeps < 100; ++sleeps) co_await detail::sleep_until(moment);
  });
  poll_until(rank, [] { return false; });
  CHECK(sleeps == 100);
}

TEST_CASE("a polled rank that is given up is unwound, and its peer hears that it is lost") {
  const std::vector<Options> job = job_on(GENERATE(Transport::shm, Transport::tcp), 2);
  std::atomic<int> alive = 0;
  BackgroundRank peer(job[0]);
  auto asked = peer.handle().submit([](Rank& rank) -> Task<> {
    co_await ring(rank);
    co_await rank.lookup<Counter>(1, "never spawned");
  });
  const auto app = [&](Rank& rank) -> Task<> {
    co_await ring(rank);
    co_await rank.spawn_on<Counter>(0);  // Its answer shows that all the numbers have arrived.
    co_await idle_on(rank, alive);
  };
  {
    PolledRank rank(app, job[1]);
    poll_until(rank, [&] { return alive == 1; });
  }
  CHECK(alive == 0);
  const Error error = error_of([&] { asked.get(); });
  CHECK(error.code() == Code::rank_lost);
  CHECK(error.ranks() == std::vector{1});
}

TEST_CASE("a polled rank can be given up at any moment of its life") {
  const Transport transport = GENERATE(Transport::shm, Transport::tcp);
  bool running = true;
  for (int polls = 0; running; polls += 1 + polls / 8) {
    std::atomic<int> alive = 0;
    const auto app = [&](Rank& rank) -> Task<> {
      const Witness witness(alive);
      co_await ring(rank);
    };
    {
      const std::vector<Options> job = job_on(transport, 2);
      PolledRank first(app, job[0]);
      PolledRank second(app, job[1]);
      for (int i = 0; i < polls && running; ++i) {
        await_either(first, second);
        running = first.poll();
        running = second.poll() || running;
      }
    }
    CHECK(alive == 0);
  }
}
