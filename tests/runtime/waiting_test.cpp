// What can never end is an error, what is long is warned of, and what is forgotten is reported.
#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/runtime.hpp>

#include <thread>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace waiting {

using namespace std::chrono_literals;

enum class Way : std::uint8_t { ask, reply, both, shielded, stop, flood, deadline, passed_on };
struct Clerk;
struct Lend {
  ActorRef<Clerk> other;
  Way way;
};
struct Borrow {
  ActorRef<Clerk> other;
};
struct Ping {};

/// On a Lend it waits for the other clerk, which then asks it back.
struct Clerk {
  Reply<> kept;

  Task<> handle(Lend lend) const {
    const ActorRef<Clerk> other = lend.other;
    if (lend.way == Way::stop || lend.way == Way::flood) co_await other.tell(self(this));
    switch (lend.way) {
      case Way::ask: co_return co_await other.ask(self(this));
      case Way::reply: co_return co_await other.ask(Borrow{self(this)});
      case Way::shielded: co_return co_await shield(other.ask(self(this)));
      case Way::stop: co_return co_await other.stop();
      case Way::both: co_await when_all(other.ask(self(this)), other.ask(Ping{})); break;
      case Way::deadline: co_await error_of(other.ask(self(this), 1h)); break;
      case Way::passed_on: co_return co_await other.ask(std::pair(self(this), Duration(1h)));
      case Way::flood:
        for (;;) co_await other.tell(Ping{});
    }
  }
  Task<> handle(ActorRef<Clerk> back) const { co_await back.ask(Ping{}); }
  Task<> handle(Borrow borrow, Reply<> reply) const {
    co_await borrow.other.ask(Ping{});
    reply.send();
  }
  Task<> handle(std::pair<ActorRef<Clerk>, Duration> later, Reply<> reply) {
    kept = std::move(reply);
    background([this, delay = later.second]() -> Task<> {
      co_await this_rank().sleep(delay);
      kept.send();
    });
    co_await later.first.ask(Ping{});
  }
  void handle(Ping /*ping*/) const {}
};

/// Beside a periodic timer and a live peer, so that nothing but the cycle shows the deadlock.
Task<> lend_on_a_busy_rank(Rank& rank, Way way) {
  background([]() -> Task<> {
    for (Ticker ticker(100ms);;) co_await ticker.next();
  });
  if (rank.id() == 0) co_await rank.spawn<Clerk>().ask(Lend{rank.spawn<Clerk>(), way});
  co_await rank.linger();
}

TEST_CASE("actors of one rank that wait for each other are a deadlock, whatever else goes on") {
  const Way way = GENERATE(Way::ask, Way::reply, Way::both, Way::shielded, Way::stop, Way::flood);
  CAPTURE(way);
  const Error error = error_of([&] {
    simulate({.ranks = 2, .step_limit = 100'000},
             [&](Rank& rank) { return lend_on_a_busy_rank(rank, way); });
  });
  CHECK(error.code() == Code::deadlock);
  CHECK_THAT(error.what(), contains("the job is deadlocked at 2") &&
                               contains("rank 0  app waits for") && contains("to answer"));
}

TEST_CASE("they are not if a deadline or another task can still end the wait") {
  const Way way = GENERATE(Way::deadline, Way::passed_on);
  SimReport report;
  stderr_of([&] {
    report = simulate({.ranks = 2}, [&](Rank& rank) { return lend_on_a_busy_rank(rank, way); });
  });
  CHECK(report.time >= 1h);
}

TEST_CASE("a real rank gives that report too, and so does one that nothing can wake") {
  Error cycle(Code::failed, "");
  std::jthread beside([&] {
    cycle = error_of(
        [] { on_ranks("shm", 2, [](Rank& rank) { return lend_on_a_busy_rank(rank, Way::ask); }); });
  });
  BackgroundRank served;  // Its thread may yet spawn what it looks for.
  Pending<ActorRef<Clerk>> later =
      served.start([](Rank& rank) { return rank.lookup<Clerk>(0, "late"); });
  const Error alone = error_of([] {
    on_ranks("shm", 1, [](Rank& rank) -> Task<> { co_await rank.lookup<Clerk>(0, "mispelt"); });
  });
  beside.join();
  CHECK(cycle.code() == Code::deadlock);
  CHECK_THAT(cycle.what(), contains("to answer rondo::test::waiting::Ping"));
  CHECK(alone.code() == Code::deadlock);
  CHECK_THAT(alone.what(), contains("rank 0  app waits for an actor named \"mispelt\" on rank 0"));
  CHECK(!later.wait_for(300ms));
  served.wait([](Rank& rank) { rank.spawn<Clerk>(ActorOptions{.name = "late"}); });
  CHECK(later.get());
}

struct Watcher {
  ActorRef<Clerk> watched;
  void on_start() const { watch(this, watched); }
  void handle(const Stopped<Clerk>& /*news*/) const {}
};

TEST_CASE("a long wait warns once with what it waits for, unless it is meant to be long") {
  const auto app = [](Rank& rank) -> Task<> {
    const auto own = rank.spawn<Clerk>(ActorOptions{.name = "clerk", .mailbox = 1});
    rank.spawn<Watcher>(own);
    if (rank.id() == 1) {
      co_await rank.sleep(3h);
      rank.spawn<Clerk>(ActorOptions{.name = "late"});
    } else if (rank.id() == 0) {
      const auto stopped = co_await rank.lookup<Clerk>(1, "clerk");
      co_await rank.sleep(2s);
      for (int i = 0; i < 3; ++i) co_await stopped.tell(Ping{});
      co_await rank.lookup<Clerk>(1, "late");
    }
    co_await rank.linger();
  };
  const std::vector<std::string> lines = lines_of(
      stderr_of([&] { simulate({.ranks = 3, .faults = {Fault::pause(1, 1s, 1h)}}, app); }));
  REQUIRE(lines.size() == 2);
  CHECK_THAT(lines[0], contains("warning: app has waited 60 s for room in the mailbox of"));
  CHECK_THAT(lines[1], contains("app has waited 60 s for an actor named \"late\" on rank 1"));
}

Task<> forgotten_chore() { co_return; }
Task<> other_chore() { co_return; }
Task<> throws_before(Task<> /*task*/) {
  co_await yield();
  throw std::runtime_error("too soon");
}

Task<bool> is_ready() { co_return true; }
Task<> note_if_ready(bool* noted) {
  if (co_await is_ready()) *noted = true;
}

TEST_CASE("a coroutine that g++ 12.2 lays out wrongly is refused, and others run it") {
  bool noted = false;
  try {
    simulate({}, [&](Rank&) { return note_if_ready(&noted); });
    CHECK(noted);
  } catch (const Error& error) {
    CHECK_THAT(error.what(), contains("g++ 12 has miscompiled") && contains("note_if_ready"));
  }
}

TEST_CASE("a task that is never awaited is reported, unless it went with a failure or a race") {
  const std::string log = stderr_of([] {
    simulate({}, [](Rank& rank) -> Task<> {
      co_await error_of(throws_before(other_chore()));
      co_await when_any(other_chore(), other_chore());
      co_await when_any(yield(), timeout(1h, other_chore()));
      co_await (rank.id() == 0 ? yield() : other_chore());  // g++ 12 makes both.
      const Task<> chore = forgotten_chore();
      const Task<> told = rank.spawn<Clerk>().tell(Ping{});
    });
  });
  CHECK(lines_of(log).size() == 2);
  CHECK_THAT(log, contains("never awaited") && contains("forgotten_chore") &&
                      contains("waiting_test.cpp:") &&
                      contains("a tell of rondo::test::waiting::Ping"));
}

}  // namespace waiting
}  // namespace rondo::test
