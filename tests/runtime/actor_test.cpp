#include <rondo/runtime/runtime.hpp>

#include <numeric>

#include "support/catch.hpp"
#include "support/ranks.hpp"

// What holds for an actor wherever it is. Each test runs against one on the same rank, and against
// one on another rank over each transport.

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Append {
  int value;
};
struct Greet {
  std::string name;
};
struct Boxed {
  std::unique_ptr<int> value;
};
struct Seen {};
struct Hold {
  Duration length;
};
struct Fail {};
struct Later {};
struct Release {
  int value;
};
struct Forget {};
struct FailWithSlot {};
struct AskSelf {};
struct StopSelf {};

struct Log {
  std::vector<int> seen;
  std::vector<Reply<int>> waiting;
  int handling = 0;

  void handle(Append append) { seen.push_back(append.value); }
  std::string handle(const Greet& greet) const { return "hello, " + greet.name; }
  std::unique_ptr<int> handle(Boxed&& boxed) { return std::move(boxed.value); }
  std::vector<int> handle(Seen) { return seen; }
  Task<int> handle(Hold hold) {
    ++handling;
    co_await this_rank().sleep(hold.length);
    co_return handling--;
  }
  Task<> handle(Fail) {
    co_await yield();
    throw std::runtime_error("out of beans");
  }
  void handle(Later, Reply<int> reply) { waiting.push_back(std::move(reply)); }
  void handle(Release release) {
    for (Reply<int>& reply : waiting) reply.send(release.value);
  }
  void handle(Forget, Reply<int> /*reply*/) {}
  void handle(FailWithSlot, Reply<int> /*reply*/) {
    throw std::runtime_error("with the slot in hand");
  }
  Task<> handle(AskSelf) { co_await self(this).ask(Seen{}); }
  Task<> handle(StopSelf) { co_await self(this).stop(); }
};

using Body = std::function<Task<>(Rank&, ActorRef<Log>)>;

void with_log(const ActorOptions& options, const Body& body) {
  std::vector<std::string> places = transports();
  places.emplace_back("local");
  const std::string place = GENERATE_COPY(from_range(places));
  CAPTURE(place);
  bool done = false;
  on_ranks(place == "local" ? "sim" : place, place == "local" ? 1 : 2, [&](Rank& rank) -> Task<> {
    if (rank.id() == 0) {
      const ActorRef<Log> log = co_await rank.spawn_on<Log>(rank.size() - 1, options);
      CHECK(log.rank() == rank.size() - 1);
      co_await body(rank, log);
      done = true;
    } else {
      const ActorRef<Log> lifeline = co_await rank.spawn_on<Log>(0);
      static_cast<void>(co_await lifeline.stopped());
      while (!done) co_await rank.sleep(1ms);
    }
  });
}

std::vector<int> counting(int count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_CASE("messages arrive once and in order, through a small mailbox") {
  with_log({.mailbox = 3}, [](Rank&, ActorRef<Log> log) -> Task<> {
    for (int i = 0; i < 2000; ++i) co_await log.tell(Append{i});
    const std::vector<int> seen = co_await log.ask(Seen{});
    CHECK((seen == counting(2000)));
  });
}

TEST_CASE("senders that wait for room keep their order, however often they are woken") {
  with_log({.mailbox = 2}, [](Rank&, ActorRef<Log> log) -> Task<> {
    std::vector<Task<>> asks(300);
    for (int i = 0; i < 300; ++i) asks[i] = log.ask(Append{i});
    co_await when_all(std::move(asks));
    const std::vector<int> seen = co_await log.ask(Seen{});
    CHECK((seen == counting(300)));
  });
}

TEST_CASE("messages may own memory, and may be move-only") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const std::string name(100, 'n');
    Greet named{name};
    const std::string in_place = co_await log.ask<Greet>(name);
    const std::string copied = co_await log.ask(named);
    const std::string given_away = co_await log.ask(moved(named));
    CHECK(in_place == "hello, " + name);
    CHECK(copied == in_place);
    CHECK(given_away == in_place);
    CHECK(named.name.empty());
#if defined(__clang__) || __GNUC__ >= 13
    const std::string plain = co_await log.ask(Greet{name});
    CHECK(plain == in_place);
#endif
    const std::unique_ptr<int> back = co_await log.ask<Boxed>(std::make_unique<int>(5));
    CHECK(*back == 5);
  });
}

TEST_CASE("an actor handles one message at a time, even when a handler waits") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const auto inside =
        co_await when_all(log.ask(Hold{5ms}), log.ask(Hold{1ms}), log.ask(Hold{0ms}));
    CHECK(inside == std::tuple(1, 1, 1));
  });
}

TEST_CASE("a full mailbox makes tell wait, and try_tell gives the message back") {
  with_log({.mailbox = 4}, [](Rank& rank, ActorRef<Log> log) -> Task<> {
    const ActorRef<Log> neighbour = co_await rank.spawn_on<Log>(log.rank());
    co_await log.tell(Hold{forever});
    for (int i = 0; i < 4; ++i) co_await log.tell(Append{i});
    const Error blocked = co_await error_of(timeout(20ms, log.tell(Append{4})));
    CHECK_THAT(blocked.what(), contains("room in the mailbox"));

    const auto refused = log.try_tell<Boxed>(std::make_unique<int>(9));
    REQUIRE(refused);
    CHECK(refused->why == Refusal::mailbox_full);
    CHECK(*refused->message.value == 9);

    // The neighbour's traffic shares the link, and must flow while a sender is blocked.
    const auto chat = [&]() -> Task<> {
      CHECK_FALSE(neighbour.try_tell(Append{0}));
      for (int i = 1; i < 1000; ++i) co_await neighbour.tell(Append{i});
      const std::vector<int> seen = co_await neighbour.ask(Seen{});
      CHECK((seen == counting(1000)));
      co_await log.kill();
    };
    const auto outcome = co_await when_all(error_of(log.tell(Append{4})), chat());
    CHECK(std::get<0>(outcome).code() == Code::stopped);
  });
}

TEST_CASE("senders that wait for room take turns") {
  with_log({.mailbox = 2}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const auto flood = [&]() -> Task<> {
      for (;;) co_await log.tell(Append{0});
    };
    const auto few = [&]() -> Task<> {
      for (int i = 0; i < 20; ++i) co_await log.tell(Append{1});
    };
    co_await when_any(flood(), few());
    const std::vector<int> seen = co_await log.ask(Seen{});
    CHECK(std::accumulate(seen.begin(), seen.end(), 0) == 20);
    CHECK(seen.size() < 200);
  });
}

TEST_CASE("a failing handler fails its ask with the cause, and the actor goes on") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    co_await log.tell(Append{0});
    const Error error = co_await error_of(log.ask(Fail{}));
    CHECK(error.code() == Code::failed);
    CHECK(error.ranks() == std::vector{log.rank()});
    CHECK_THAT(error.what(), contains("Log") && contains("Fail: out of beans"));
    const Error with_slot = co_await error_of(log.ask(FailWithSlot{}));
    CHECK_THAT(with_slot.what(), contains("with the slot in hand"));
    const std::vector<int> seen = co_await log.ask(Seen{});
    CHECK(seen == std::vector{0});
  });
}

TEST_CASE("an ask with a deadline gives up, and its late answer goes to nobody else") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const Error error = co_await error_of(log.ask(Later{}, 10ms));
    CHECK(error.code() == Code::timeout);
    const auto answers =
        co_await when_all(log.ask(Later{}, 1min), log.ask(Hold{1ms}), log.tell(Release{42}));
    CHECK(std::get<0>(answers) == 42);
    CHECK(std::get<1>(answers) == 1);
  });
}

TEST_CASE("a reply slot that is dropped fails the ask") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const Error at_once = co_await error_of(log.ask(Forget{}));
    CHECK_THAT(at_once.what(), contains("dropped the Reply without answering"));
    const auto outcome = co_await when_all(error_of(log.ask(Later{})), log.stop());
    CHECK(std::get<0>(outcome).code() == Code::stopped);
    CHECK(std::get<0>(outcome).ranks() == std::vector{log.rank()});
  });
}

TEST_CASE("an actor that asks itself gets an error, and may stop itself") {
  with_log({}, [](Rank&, ActorRef<Log> log) -> Task<> {
    const Error error = co_await error_of(log.ask(AskSelf{}));
    CHECK(error.code() == Code::deadlock);
    CHECK_THAT(error.what(), contains("asks itself"));
    co_await log.ask(StopSelf{});
    const Result<> end = co_await log.stopped();
    CHECK(end);
  });
}

TEST_CASE("stop handles what is queued, kill does not, and later calls fail at once") {
  const bool gently = GENERATE(true, false);
  with_log({}, [gently](Rank&, ActorRef<Log> log) -> Task<> {
    const auto [held, queued, nothing] =
        co_await when_all(attempt(log.ask(Hold{gently ? 10ms : 1h})), attempt(log.ask(Seen{})),
                          gently ? log.stop() : log.kill());
    CHECK(static_cast<bool>(held) == gently);
    CHECK(static_cast<bool>(queued) == gently);
    if (!gently) CHECK(held.error().code() == Code::stopped);

    const Error asked = co_await error_of(log.ask(Seen{}));
    CHECK(asked.code() == Code::stopped);
    CHECK_THAT(asked.what(), contains("Log on rank") && contains("has stopped"));
    co_await log.stop();
    const Error told = co_await error_of(log.tell(Append{0}));
    CHECK(told.code() == Code::stopped);
    CHECK(log.try_tell(Append{0})->why == Refusal::stopped);
  });
}

TEST_CASE("a rank whose ask has found an actor stopped knows that from then on") {
  simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
    if (rank.id() == 1) co_return co_await rank.linger();
    for (int turn = 0; turn < 20; ++turn) {
      const auto log = co_await rank.spawn_on<Log>(1);
      co_await log.stop();
      co_await error_of(log.ask(Seen{}));
      const auto refused = log.try_tell(Append{0});
      CHECK((refused && refused->why == Refusal::stopped));
    }
  });
}

TEST_CASE("a busy actor starves neither the others, nor timers, nor the network") {
  struct Spinner {
    Task<> handle(int turn) { co_await self(this).tell(turn + 1); }
  };
  with_log({}, [](Rank& rank, ActorRef<Log> log) -> Task<> {
    const ActorRef<Spinner> spinner = co_await rank.spawn_on<Spinner>(log.rank());
    co_await spinner.tell(0);
    const int inside = co_await log.ask(Hold{100us});
    CHECK(inside == 1);
    co_await spinner.kill();
  });
}

TEST_CASE("misuse of references and options is named") {
  simulate({}, [](Rank& rank) -> Task<> {
    const Error empty = co_await error_of(ActorRef<Log>().tell(Append{1}));
    CHECK_THAT(empty.what(), contains("refers to no actor"));
    const Error nowhere = co_await error_of(rank.spawn_on<Log>(3));
    CHECK_THAT(nowhere.what(), contains("no rank 3 in a job of 1"));
    CHECK_THROWS_WITH(rank.spawn<Log>(ActorOptions{.mailbox = 0}),
                      contains("at least one message"));
    CHECK_THROWS_WITH(spawn_child<Log>(), contains("only in an actor's"));

    const ActorRef<Log> first = rank.spawn<Log>(ActorOptions{.name = "log"});
    CHECK_THROWS_WITH(rank.spawn<Log>(ActorOptions{.name = "log"}), contains("\"log\" is taken"));
    const Error other_type = co_await error_of(rank.lookup<Seen>(0, "log"));
    CHECK(other_type.code() == Code::mismatch);
    co_await first.stop();
    const ActorRef<Log> second = rank.spawn<Log>(ActorOptions{.name = "log"});
    const ActorRef<Log> found = co_await rank.lookup<Log>(0, "log");
    CHECK((found == second && found != first));
  });
}

}  // namespace
}  // namespace rondo::test
