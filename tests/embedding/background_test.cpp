#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include <latch>
#include <numeric>
#include <set>
#include <thread>

#include "programs.hpp"
#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

using namespace rondo;
using namespace rondo::test;
using namespace std::chrono_literals;

namespace {

struct Keeper {
  std::unique_ptr<int> kept;
  std::unique_ptr<int> handle(std::unique_ptr<int> next) {
    return std::exchange(kept, std::move(next));
  }
};

struct Alarm {
  Rank* rank;
  bool* has_rung;
  Task<> handle(Duration delay) const {
    co_await rank->sleep(delay);
    *has_rung = true;
  }
};

template <class Future>
Error failure_of(Future&& future) {
  return error_of([&] { future.get(); });
}

}  // namespace

TEST_CASE("many threads ask one actor through a handle, and each gets an answer of its own") {
  BackgroundRank rank;
  const Handle handle = rank.handle();
  const auto counter = handle.submit([](Rank& self) { return self.spawn<Counter>(); }).get();
  std::vector<std::vector<int>> answers(4);
  {
    std::vector<std::jthread> threads;
    for (std::vector<int>& own : answers) {
      threads.emplace_back([handle, counter, &own] {
        for (int i = 0; i < 250; ++i) own.push_back(handle.ask(counter, Add{1}).get());
      });
    }
  }
  std::set<int> distinct;
  for (const std::vector<int>& own : answers) distinct.insert(own.begin(), own.end());
  CHECK(distinct.size() == 1000);
  CHECK(*distinct.rbegin() == 1000);
}

TEST_CASE("a handle carries move-only messages and answers") {
  BackgroundRank rank;
  const Handle handle = rank.handle();
  const auto keeper = handle.submit([](Rank& self) { return self.spawn<Keeper>(); }).get();
  handle.tell(keeper, std::make_unique<int>(1));
  CHECK(*handle.ask(keeper, std::make_unique<int>(2)).get() == 1);
}

TEST_CASE("jobs begin in order, from before the rank has joined, and finish waits for them") {
  const std::vector<Options> job = local_job(2);
  std::vector<int> begun;
  int ended = 0;
  BackgroundRank first(job[0]);
  std::optional<BackgroundRank> second;
  for (int number = 0; number < 2000; ++number) {
    if (number == 100) second.emplace(job[1]);
    first.handle().submit([&, number](Rank& rank) -> Task<> {
      begun.push_back(number);
      co_await rank.sleep(1ms);
      ++ended;
    });
  }
  first.finish();
  std::vector<int> expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK((begun == expected));
  CHECK(ended == 2000);
}

TEST_CASE("a job's exception goes to its future, and the rank carries on") {
  BackgroundRank rank;
  auto failed = rank.handle().submit([](Rank&) -> int { throw std::range_error("too far"); });
  CHECK_THROWS_AS(failed.get(), std::range_error);
  CHECK(rank.handle().submit([](Rank& self) { return self.size(); }).get() == 1);
  CHECK_NOTHROW(rank.finish());
}

TEST_CASE("a job is destroyed before its future is ready") {
  BackgroundRank rank;
  std::atomic<int> alive = 0;
  int outlived = 0;
  for (int i = 0; i < 200; ++i) {
    auto job = [kept = std::make_unique<Witness>(alive)](Rank&) {};
    auto done = rank.handle().submit(moved(job));
    done.get();
    outlived += alive;
  }
  CHECK(outlived == 0);
}

TEST_CASE("a rank's failure reaches unfinished jobs, later ones and finish") {
  std::atomic<int> alive = 0;
  BackgroundRank rank;
  const Handle handle = rank.handle();
  auto waiting = handle.submit([&](Rank& self) { return idle_on(self, alive); });
  handle.submit([](Rank&) {
    background([]() -> Task<> {
      co_await yield();
      throw std::runtime_error("out of cheese");
    });
  });
  CHECK_THAT(failure_of(waiting).what(), contains("out of cheese"));
  CHECK_THROWS_WITH(rank.finish(), contains("out of cheese"));
  CHECK_THAT(failure_of(handle.submit([](Rank&) {})).what(), contains("out of cheese"));
}

TEST_CASE("destroying a background rank cancels its jobs, and its handle outlives it") {
  const bool joins = GENERATE(true, false);
  std::atomic<int> alive = 0;
  std::optional<BackgroundRank> rank(local_job(joins ? 1 : 2).back());
  const Handle handle = rank->handle();
  auto waiting = handle.submit([&](Rank& self) { return idle_on(self, alive); });
  if (joins) REQUIRE(eventually([&] { return alive == 1; }));
  rank.reset();
  CHECK(alive == 0);
  CHECK(failure_of(waiting).code() == Code::stopped);
  CHECK(failure_of(handle.submit([](Rank&) {})).code() == Code::stopped);
}

TEST_CASE("every job that races with the end of its rank gets a value or is told so") {
  for (int round = 0; round < 30; ++round) {
    std::optional<BackgroundRank> rank(std::in_place);
    const auto submit_until_refused = [handle = rank->handle()] {
      return error_of([&] {
               for (;;) handle.submit([](Rank&) { return yield(); }).get();
             })
          .code();
    };
    auto one = std::async(std::launch::async, submit_until_refused);
    auto other = std::async(std::launch::async, submit_until_refused);
    std::this_thread::sleep_for(round * 50us);
    rank.reset();
    CHECK(one.get() == Code::stopped);
    CHECK(other.get() == Code::stopped);
  }
}

TEST_CASE("a background rank that tries to finish itself gets an error") {
  BackgroundRank rank;
  CHECK(failure_of(rank.handle().submit([&](Rank&) { rank.finish(); })).code() == Code::deadlock);
}

TEST_CASE("offloaded jobs can wait for one another, and come back in through a handle") {
  BackgroundRank rank;
  auto sum = rank.handle().submit([](Rank& self) -> Task<int> {
    const Handle handle(self);
    const auto counter = self.spawn<Counter>();
    std::latch all_started(8);
    const auto job = [&] {
      all_started.arrive_and_wait();
      return handle.ask(counter, Add{1}).get();
    };
    std::vector<Task<int>> jobs(8);
    for (Task<int>& each : jobs) each = offload(job);
    const std::vector<int> totals = co_await when_all(std::move(jobs));
    co_return std::accumulate(totals.begin(), totals.end(), 0);
  });
  CHECK(sum.get() == 36);
}

TEST_CASE("the ranks of a job can each run on a thread of the program's own") {
  std::vector<std::future<int>> codes;
  for (const Options& options : job_on(GENERATE(Transport::shm, Transport::tcp), 3)) {
    codes.push_back(std::async(std::launch::async, [options] { return run(ring, options); }));
  }
  for (std::future<int>& code : codes) CHECK(code.get() == 0);
}

TEST_CASE("a waiting thread gets the value or the failure, and runs the work itself") {
  const BackgroundRank rank;
  const auto where = [](Rank&) { return std::this_thread::get_id(); };
  CHECK(eventually([&] { return rank.wait(where) == std::this_thread::get_id(); }));
  CHECK(*rank.wait([](Rank&) { return std::make_unique<int>(4); }) == 4);
  const auto throwing = [](Rank&) { throw Error(Code::bad_input, "no"); };
  CHECK(error_of([&] { rank.wait(throwing); }).code() == Code::bad_input);
  const auto nested = [&](Rank&) { rank.wait(yield()); };
  CHECK(error_of([&] { rank.wait(nested); }).code() == Code::deadlock);
}

TEST_CASE("calls that end at once do not starve the rank's timers") {
  BackgroundRank rank;
  bool has_rung = false;
  const auto alarm = rank.wait([&](Rank& self) { return self.spawn<Alarm>(&self, &has_rung); });
  rank.wait([&](Rank&) { return alarm.tell(Duration(20ms)); });
  while (!rank.wait([&](Rank&) { return has_rung; })) {
  }
  CHECK_NOTHROW(rank.finish());
}

TEST_CASE("threads that wait at once let one another's work through") {
  const BackgroundRank rank;
  const auto channel = rank.wait([](Rank&) { return std::make_shared<Channel<int>>(1); });
  std::atomic<int> total = 0;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = 0; i < 200; ++i) {
          if (thread % 2 == 0) rank.wait([&](Rank&) { return channel->send(i); });
          if (thread % 2 == 1) total += *rank.wait([&](Rank&) { return channel->receive(); });
        }
      });
    }
  }
  CHECK(total == 199 * 200);
}

TEST_CASE("started work can be given up on, and can outlive its rank") {
  std::optional<BackgroundRank> rank(std::in_place);
  const auto endless = [](Rank& self) { return self.sleep(forever); };
  Pending<> cancelled = rank->start(endless);
  Pending<> outliving = rank->start(endless);
  CHECK(!cancelled.wait_for(1ms));
  CHECK(!cancelled.sleep_for(1ms));
  CHECK(rank->defer([](Rank& self) { return self.sleep(1ms); }).sleep_for(forever));
  cancelled.cancel();
  CHECK(failure_of(cancelled).code() == Code::cancelled);
  CHECK(failure_of(cancelled).code() == Code::invalid_argument);
  CHECK(rank->handle().submit([](Rank& self) { return self.size(); }).get() == 1);
  rank.reset();
  CHECK(failure_of(outliving).code() == Code::stopped);
}
