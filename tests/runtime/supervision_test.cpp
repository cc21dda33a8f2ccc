#include <rondo/runtime/runtime.hpp>

#include <map>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;
using Diary = std::vector<std::string>;

struct Node;
struct Note {
  std::string text;
};
struct Count {};
struct Crash {};
struct Hang {};
struct CrashLater {};
struct Adopt {
  std::string name;
  OnFailure policy;
};

struct Node {
  Diary* diary;
  std::string name;
  int count = 0;

  void write(const std::string& event) const { diary->push_back(name + ' ' + event); }
  Task<> on_start() {
    co_await yield();
    write("starts");
  }
  Task<> on_stop() {
    co_await this_rank().sleep(1us);
    write("stops");
  }
  void handle(const Note& note) const { write(note.text); }
  int handle(Count) { return ++count; }
  void handle(Crash) const { throw std::runtime_error(name + " crashed"); }
  Task<> handle(Hang) { co_await this_rank().sleep(forever); }
  void handle(CrashLater) {
    background([]() -> Task<> {
      co_await this_rank().sleep(1s);
      throw std::runtime_error("in the night");
    });
  }
  Task<ActorRef<Node>> handle(Adopt adopt) {
    const ActorRef<Node> child =
        spawn_child<Node>(ActorOptions{.on_failure = adopt.policy}, diary, adopt.name);
    co_await child.ask(Count{});
    co_return child;
  }
};

Diary diary_of(const std::function<Task<>(Rank&, Diary*)>& body) {
  Diary first;
  explore(20, [&](std::uint64_t seed) {
    Diary diary;
    simulate({.seed = seed}, [&](Rank& rank) { return body(rank, &diary); });
    if (seed == 0) first = diary;
    CHECK(diary == first);
  });
  return first;
}

TEST_CASE(
    "hooks frame an actor's life, and children stop before their parent, the youngest first") {
  const Diary diary = diary_of([](Rank& rank, Diary* diary) -> Task<> {
    const ActorRef<Node> parent = rank.spawn<Node>(diary, "parent");
    const ActorRef<Node> elder = co_await parent.ask<Adopt>("elder", OnFailure::report);
    co_await parent.ask<Adopt>("younger", OnFailure::report);
    co_await elder.ask<Adopt>("grandchild", OnFailure::report);
    co_await elder.tell(Hang{});
    co_await rank.sleep(1s);
    co_await parent.stop();
    diary->emplace_back("stopped");
  });
  CHECK(diary == Diary{"parent starts", "elder starts", "younger starts", "grandchild starts",
                       "younger stops", "grandchild stops", "elder stops", "parent stops",
                       "stopped"});
}

TEST_CASE(
    "when the program ends, an idle handler is cancelled, and the messages behind it are handled") {
  const Diary diary = diary_of([](Rank& rank, Diary* diary) -> Task<> {
    const ActorRef<Node> node = rank.spawn<Node>(diary, "node");
    co_await node.ask(Count{});
    co_await node.tell(Hang{});
    co_await rank.sleep(1s);
    co_await node.tell<Note>("hears the last word");
  });
  CHECK(diary == Diary{"node starts", "node hears the last word", "node stops"});
}

TEST_CASE("a restart gives fresh state and no children, and keeps the reference and the mailbox") {
  const Diary diary = diary_of([](Rank& rank, Diary* diary) -> Task<> {
    const ActorRef<Node> node =
        rank.spawn<Node>(ActorOptions{.on_failure = OnFailure::restart}, diary, "node");
    co_await node.ask<Adopt>("child", OnFailure::report);
    const auto [before, crash, after] =
        co_await when_all(node.ask(Count{}), error_of(node.ask(Crash{})), node.ask(Count{}));
    CHECK(before == 1);
    CHECK_THAT(crash.what(), contains("node crashed"));
    CHECK(after == 1);
  });
  CHECK(diary == Diary{"node starts", "child starts", "child stops", "node stops", "node starts",
                       "node stops"});
}

TEST_CASE("restarts back off, are forgiven with time, and escalate past their limit") {
  Diary diary;
  std::vector<std::int64_t> pauses;
  const Error error = error_of([&] {
    simulate({}, [&](Rank& rank) -> Task<> {
      const ActorOptions options{.on_failure = OnFailure::restart,
                                 .max_restarts = 4,
                                 .restart_window = 1h,
                                 .backoff = 1s,
                                 .max_backoff = 5s};
      const ActorRef<Node> node = rank.spawn<Node>(options, &diary, "node");
      for (int i = 0;; ++i) {
        if (i == 2) co_await rank.sleep(2h);
        const Duration start = rank.now();
        co_await node.tell(Crash{});
        const Result<int> back = co_await attempt(node.ask(Count{}));
        if (!back) co_await rank.sleep(forever);
        pauses.push_back((rank.now() - start) / 1s);
      }
    });
  });
  CHECK(pauses == std::vector<std::int64_t>{1, 2, 1, 2, 4, 5});
  CHECK_THAT(error.what(), contains("node crashed (given up after 4 restarts)"));
}

TEST_CASE(
    "an actor that stops on failure tells watchers and later askers why, and spares its parent") {
  diary_of([](Rank& rank, Diary* diary) -> Task<> {
    const ActorRef<Node> parent = rank.spawn<Node>(diary, "parent");
    const ActorRef<Node> child = co_await parent.ask<Adopt>("child", OnFailure::stop);
    const auto outcome = co_await when_all(child.stopped(), child.tell(CrashLater{}));
    CHECK_THAT(std::get<0>(outcome).error().what(), contains("in the background: in the night"));
    const Result<> asked_late = co_await child.stopped();
    CHECK_FALSE(asked_late);
    const Error error = co_await error_of(child.ask(Count{}));
    CHECK_THAT(error.what(), contains("has stopped, because") && contains("in the night"));
    const int count = co_await parent.ask(Count{});
    CHECK(count == 1);
  });
}

TEST_CASE("an escalation climbs to the first supervisor, even past a handler that is stuck") {
  const Diary diary = diary_of([](Rank& rank, Diary* diary) -> Task<> {
    const ActorRef<Node> top =
        rank.spawn<Node>(ActorOptions{.on_failure = OnFailure::restart}, diary, "top");
    const ActorRef<Node> middle = co_await top.ask<Adopt>("middle", OnFailure::report);
    const ActorRef<Node> leaf = co_await middle.ask<Adopt>("leaf", OnFailure::escalate);
    co_await top.tell(Hang{});
    co_await rank.sleep(1s);
    co_await error_of(leaf.ask(Crash{}));
    co_await top.ask(Count{});
  });
  CHECK(diary == Diary{"top starts", "middle starts", "leaf starts", "leaf stops", "middle stops",
                       "top stops", "top starts", "top stops"});
}

TEST_CASE("a failure that nobody handles ends the rank, and the other ranks hear why") {
  struct BadStart {
    void on_start() { throw std::runtime_error("no config"); }
  };
  struct BadStop {
    void on_stop() { throw std::runtime_error("no flush"); }
  };
  const std::string transport = GENERATE(from_range(transports()));
  const auto failure = [&](const App& app) {
    return std::string(error_of([&] { on_ranks(transport, 1, app); }).what());
  };
  CHECK_THAT(failure([](Rank& rank) { return rank.spawn<BadStart>(), rank.sleep(forever); }),
             contains("failed to start: no config"));
  CHECK_THAT(failure([](Rank& rank) { return rank.spawn<BadStop>(), yield(); }),
             contains("failed while stopping: no flush"));

  Diary diary;
  std::string heard;
  error_of([&] {
    on_ranks(transport, 2, [&](Rank& rank) -> Task<> {
      if (rank.id() == 0) co_await rank.spawn<Node>(&diary, "node").tell(Crash{});
      if (rank.id() == 0) co_await rank.sleep(forever);
      co_await rank.sleep(100ms);
      heard = (co_await error_of(rank.lookup<Node>(0, "never"))).what();
    });
  });
  CHECK_THAT(heard,
             contains("rank 0 failed: ") && contains("while handling") && contains("node crashed"));
}

struct Plain {
  void handle(Crash) const { throw std::runtime_error("crashed"); }
};

struct Watcher {
  std::map<int, std::string>* news;
  void handle(ActorRef<Plain> actor) { watch(this, actor); }
  void handle(const Stopped<Plain>& stopped) const {
    (*news)[stopped.actor.rank()] += stopped.error ? stopped.error->what() : "in good order";
  }
};

TEST_CASE("a watcher hears once of an actor on any rank, however it ends") {
  explore(20, [](std::uint64_t seed) {
    std::map<int, std::string> news;
    simulate({.ranks = 5, .seed = seed, .faults = {Fault::crash(3, 1s)}},
             [&](Rank& rank) -> Task<> {
               if (rank.id() != 0) co_return co_await rank.sleep(rank.id() == 4 ? 1s : 1h);
               const ActorRef<Watcher> watcher = rank.spawn<Watcher>(&news);
               const ActorGroup<Plain> group =
                   co_await rank.spawn_group<Plain>(ActorOptions{.on_failure = OnFailure::stop});
               co_await group.members[0].stop();
               for (const ActorRef<Plain>& member : group.members) co_await watcher.tell(member);
               co_await group.members[1].tell(Crash{});
               co_await rank.sleep(2s);
               CHECK(news.size() == 4);
             });
    CHECK(news[0] == "in good order");
    CHECK_THAT(news[1], contains("crashed"));
    CHECK_THAT(news[3], contains("rank 3 died"));
    CHECK(news[4] == "in good order");
  });
}

TEST_CASE("restarting needs arguments that can be kept") {
  struct Owner {
    std::unique_ptr<int> thing;
  };
  simulate({}, [](Rank& rank) -> Task<> {
    CHECK(rank.spawn<Owner>(std::make_unique<int>()));
    CHECK_THROWS_WITH(
        rank.spawn<Owner>(ActorOptions{.on_failure = OnFailure::restart}, std::make_unique<int>()),
        contains("arguments that can be copied"));
    co_return;
  });
}

TEST_CASE("the limit on restarts is reached even when the pauses outlast the window") {
  struct Doomed {
    static void on_start() { throw std::runtime_error("stillborn"); }
  };
  const Error error = error_of([] {
    simulate({.step_limit = 10'000}, [](Rank& rank) -> Task<> {
      rank.spawn<Doomed>({.on_failure = OnFailure::restart,
                          .max_restarts = 3,
                          .restart_window = 1s,
                          .backoff = 2s});
      co_await rank.sleep(forever);
    });
  });
  CHECK_THAT(error.what(), contains("stillborn (given up after 3 restarts)"));
}

TEST_CASE("a constructor can start nothing, whoever spawns its actor") {
  struct Hasty {
    explicit Hasty(bool spawns) {
      if (spawns) spawn_child<Node>(nullptr, "child");
      if (!spawns) background(yield());
    }
  };
  struct Maker {
    static void handle(bool spawns) { spawn_child<Hasty>(spawns); }
  };
  simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
    for (const bool spawns : {true, false}) {
      const Error by_rank = error_of([&] { rank.spawn<Hasty>(spawns); });
      const Error by_actor = co_await error_of(rank.spawn<Maker>().ask(spawns));
      const Error from_afar = co_await error_of(rank.spawn_on<Hasty>(1 - rank.id(), spawns));
      for (const Error& error : {by_rank, by_actor, from_afar}) {
        CHECK_THAT(error.what(), contains("in an actor's constructor, so use on_start"));
      }
      CHECK(std::string(from_afar.what()).starts_with("spawning an actor on rank"));
    }
    co_await rank.linger();
  });
}

}  // namespace
}  // namespace rondo::test
