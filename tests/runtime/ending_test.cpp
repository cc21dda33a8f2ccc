// Whatever an actor has accepted is handled, or a rank fails and says what was dropped.
#include <rondo/runtime/runtime.hpp>

#include "support/catch.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace ending {

using namespace std::chrono_literals;

struct Save {
  Duration takes;
};
struct Disk {
  int* saved;
  Task<> handle(Save save) const {
    co_await this_rank().sleep(save.takes);
    co_await offload([] {});
    ++*saved;
  }
};

/// Passes each Save on, to an actor that it is told of later or to a child.
struct Front {
  ActorRef<Disk> disk;
  void handle(ActorRef<Disk> next) { disk = next; }
  void handle(int* saved) { disk = spawn_child<Disk>(saved); }
  Task<> handle(Save save) const {
    co_await yield();
    co_await disk.tell(save);
  }
};

Task<> save(ActorRef<Front> front, int count, Duration each) {
  for (int i = 0; i < count; ++i) co_await front.tell(Save{each});
}

TEST_CASE("messages that are queued when the program returns are handled, though handlers wait") {
  const std::string transport = GENERATE("sim", "shm");
  int saved = 0;
  on_ranks(transport, 1, [&](Rank& rank) -> Task<> {
    const auto disk = rank.spawn<Disk>(&saved);
    for (int i = 0; i < 20; ++i) co_await disk.tell(Save{100us});
  });
  CHECK(saved == 20);
}

TEST_CASE("they reach actors that are younger, and children, however long the queue takes") {
  const bool is_child = GENERATE(false, true);
  explore(20, [&](std::uint64_t seed) {
    int saved = 0;
    simulate({.seed = seed}, [&](Rank& rank) -> Task<> {
      const auto front = rank.spawn<Front>();
      if (is_child) co_await front.tell(&saved);
      if (!is_child) co_await front.tell(rank.spawn<Disk>(ActorOptions{.mailbox = 2}, &saved));
      co_await save(front, 30, 3s);
    });
    CHECK(saved == 30);
  });
}

TEST_CASE("a parent that stops lets its children finish") {
  int saved = 0;
  simulate({}, [&](Rank& rank) -> Task<> {
    const auto front = rank.spawn<Front>();
    co_await front.tell(&saved);
    co_await save(front, 5, 1s);
    co_await front.stop();
    CHECK(saved == 5);
  });
}

TEST_CASE("a handler that would hold up the end fails the rank, which says what was dropped") {
  const Duration takes = GENERATE(Duration(1h), forever);
  const OnFailure policy = GENERATE(OnFailure::report, OnFailure::restart, OnFailure::stop);
  int saved = 0;
  const Error error = error_of([&] {
    simulate({}, [&](Rank& rank) -> Task<> {
      const auto disk = rank.spawn<Disk>(ActorOptions{.on_failure = policy}, &saved);
      for (int i = 0; i < 3; ++i) co_await disk.tell(Save{takes});
    });
  });
  CHECK_THAT(error.what(), contains("dropped rondo::test::ending::Save and "));
  CHECK_THAT(error.what(), contains("as the program ended, it was still waiting for"));
  CHECK(saved == 0);
}

struct Consumer {
  Channel<int>* input;
  Task<> handle(Unit /*run*/) const {
    for (bool is_open = true; is_open;) is_open = (co_await input->receive()).has_value();
  }
};

TEST_CASE("a handler that is idle, or whose asker has given up, is just cancelled") {
  Channel<int> input(1);
  int saved = 0;
  const SimReport report = simulate({}, [&](Rank& rank) -> Task<> {
    co_await rank.spawn<Consumer>(&input).tell(Unit{});
    co_await error_of(rank.spawn<Disk>(&saved).ask(Save{1h}, 1ms));
  });
  CHECK(report.time < 100ms);
}

struct Spinner {
  Task<> handle(int turn) const {
    co_await yield();
    co_await self(this).tell(turn + 1);
  }
};
struct Player {
  Task<> handle(ActorRef<Player> other) const { co_await other.tell(self(this)); }
};

TEST_CASE("an actor that keeps itself busy is ended, and two that keep each other busy are named") {
  simulate({}, [](Rank& rank) { return rank.spawn<Spinner>().tell(0); });
  const Error error = error_of([] {
    simulate({}, [](Rank& rank) { return rank.spawn<Player>().tell(rank.spawn<Player>()); });
  });
  CHECK_THAT(error.what(), contains("Player on rank 0 has stopped"));
}

struct Counter {
  int* count;
  void handle(int amount) const { *count += amount; }
};

TEST_CASE("a tell that races with the end of its actor or its rank is handled or reported") {
  const bool stops_first = GENERATE(false, true);
  int reported = 0;
  int whole = 0;
  explore(400, [&](std::uint64_t seed) {
    int sent = 0;
    int handled = 0;
    bool refused = false;
    const auto app = [&](Rank& rank) -> Task<> {
      if (rank.id() == 1) {
        const auto counter = rank.spawn<Counter>(ActorOptions{.name = "counter"}, &handled);
        co_await rank.sleep(rank.random() % 20 * 1us);
        if (stops_first) co_await counter.stop();
        if (stops_first) co_await rank.sleep(rank.random() % 3 * 2us);
        co_return;
      }
      const auto counter = co_await attempt(rank.lookup<Counter>(1, "counter"));
      for (; counter && sent < 5 && !refused; co_await rank.sleep(rank.random() % 3 * 1us)) {
        const Result<> told = co_await attempt(counter->tell(1));
        if (told) ++sent;
        refused = !told;
      }
    };
    try {
      simulate({.ranks = 2, .seed = seed}, app);
      if (!refused) CHECK(handled == sent);
      whole += sent == 5;
    } catch (const Error& error) {
      CHECK(handled < sent);
      CHECK_THAT(error.what(), contains("without receiving") || contains("of int was dropped"));
      ++reported;
    }
  });
  CHECK(reported > 10);
  CHECK(whole > 10);
}

TEST_CASE("the same holds on real links, where both ranks end at once") {
  const std::string transport = GENERATE(from_range(transports()));
  for (int round = 0; round < (transport.starts_with("fabric") ? 2 : 30); ++round) {
    int handled = 0;
    bool told = false;
    const auto app = [&](Rank& rank) -> Task<> {
      rank.spawn<Counter>(ActorOptions{.name = "counter"}, &handled);
      const auto other = co_await attempt(rank.lookup<Counter>(1 - rank.id(), "counter"));
      for (int i = 0; i < round % 5 * rank.id(); ++i) co_await yield();
      if (other && rank.id() == 1) told = static_cast<bool>(co_await attempt(other->tell(1)));
    };
    try {
      on_ranks(transport, 2, app);
      CHECK(handled >= told);
    } catch (const Error& error) {
      CHECK_THAT(error.what(), contains("without receiving") || contains("was dropped"));
      CHECK(handled == 0);
    }
  }
}

TEST_CASE("what was told before linger is handled, whichever link is slow") {
  explore(50, [](std::uint64_t seed) {
    int handled = 0;
    simulate({.ranks = 3, .seed = seed, .faults = {Fault::slow(1, 2, 1000)}},
             [&](Rank& rank) -> Task<> {
               rank.spawn<Counter>(ActorOptions{.name = "counter"}, &handled);
               if (rank.id() == 2) co_await (co_await rank.lookup<Counter>(1, "counter")).tell(1);
               co_await rank.linger();
             });
    CHECK(handled == 1);
  });
}

struct Doomed {
  void handle(Unit /*go*/) const { throw std::runtime_error("doomed"); }
};

TEST_CASE("an actor whose failure has been forgotten is not said to have stopped in good order") {
  const std::string log = stderr_of([] {
    simulate({}, [](Rank& rank) -> Task<> {
      std::vector<ActorRef<Doomed>> all;
      for (int i = 0; i < 300; ++i) {
        all.push_back(rank.spawn<Doomed>(ActorOptions{.on_failure = OnFailure::stop}));
        co_await error_of(all.back().ask(Unit{}));
        static_cast<void>(co_await all.back().stopped());
      }
      const auto [first, last] = co_await when_all(all.front().stopped(), all.back().stopped());
      CHECK_THAT(first.error().what(), contains("may have failed"));
      CHECK_THAT(last.error().what(), contains("doomed"));
      const auto sound = rank.spawn<Doomed>();
      co_await sound.stop();
      const Result<> end = co_await sound.stopped();
      CHECK(end);
    });
  });
  CHECK_THAT(log, contains("it has stopped"));
}

}  // namespace ending
}  // namespace rondo::test
