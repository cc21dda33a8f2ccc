#include <rondo/runtime/runtime.hpp>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

/// Counts the frames that hold one.
struct Alive {
  explicit Alive(int& count) : count(count) { ++count; }
  Alive(const Alive&) = delete;
  ~Alive() { --count; }
  int& count;
};

template <class T>
Task<T> after(Duration delay, T value) {
  co_await this_rank().sleep(delay);
  co_return value;
}

Task<> fail_after(Duration delay) {
  co_await this_rank().sleep(delay);
  throw std::runtime_error("planned");
}

Task<> guarded(int& alive, Task<> task) {
  const Alive guard(alive);
  co_await task;
}

TEST_CASE("when_all runs its tasks side by side, starts them in order, and gives every value") {
  explore(20, {}, [](Rank& rank) -> Task<> {
    const auto [number, text, nothing] =
        co_await when_all(after(3s, 1), after<std::string>(2s, "two"), rank.sleep(1s));
    CHECK(number == 1);
    CHECK(text == "two");
    CHECK(rank.now() < 4s);

    std::vector<int> begun;
    const auto square = [&](int i) -> Task<int> {
      begun.push_back(i);
      co_return co_await after(1s, i * i);
    };
    std::vector<Task<int>> tasks;
    for (int i = 0; i < 5; ++i) tasks.push_back(square(i));
    const std::vector<int> squares = co_await when_all(std::move(tasks));
    CHECK(begun == std::vector{0, 1, 2, 3, 4});
    CHECK(squares == std::vector{0, 1, 4, 9, 16});
  });
}

TEST_CASE("the first failure cancels its siblings, whose destructors have run when it is thrown") {
  explore(20, {}, [](Rank& rank) -> Task<> {
    int alive = 0;
    const Error error = co_await error_of(
        when_all(guarded(alive, rank.sleep(1h)), fail_after(1s), guarded(alive, fail_after(2s))));
    CHECK(std::string(error.what()) == "planned");
    CHECK(alive == 0);
    CHECK(rank.now() < 2s);
  });
}

TEST_CASE("when_any gives the outcome of the first task to end") {
  explore(20, {}, [](Rank& rank) -> Task<> {
    int alive = 0;
    const auto first =
        co_await when_any(guarded(alive, rank.sleep(1h)), after(1s, 'b'), fail_after(2s));
    CHECK(std::get<1>(first) == 'b');
    CHECK(alive == 0);
    const Error error = co_await error_of(when_any(after(2s, 1), fail_after(1s)));
    CHECK(std::string(error.what()) == "planned");

    std::vector<Task<int>> tasks;
    for (int delay : std::vector{5, 2, 9}) tasks.push_back(after(delay * 1s, delay));
    const auto winner = co_await when_any(std::move(tasks));
    CHECK(winner == std::pair<std::size_t, int>(1, 2));
    const Error none = co_await error_of(when_any(std::move(tasks = std::vector<Task<int>>())));
    CHECK(none.code() == Code::invalid_argument);
  });
}

struct Stuck {
  Task<> handle(int /*any*/) { co_await this_rank().sleep(forever); }
};

Task<> fill(ActorRef<Stuck> actor) {
  for (;;) co_await actor.tell(1);
}

template <class T>
Task<> drop_value(Task<T> task) {
  static_cast<void>(co_await task);
}

TEST_CASE("a timeout reaches every kind of wait, runs destructors, and says what it was") {
  on_ranks(GENERATE(from_range(transports())), 2, [](Rank& rank) -> Task<> {
    const ActorRef<Stuck> near = rank.spawn<Stuck>(ActorOptions{.name = "stuck", .mailbox = 2});
    if (rank.id() == 1) co_return static_cast<void>(co_await rank.lookup<Stuck>(0, "done"));
    const ActorRef<Stuck> far = co_await rank.lookup<Stuck>(1, "stuck");
    Channel<int> empty(1);
    Channel<int> full(1);
    co_await full.send(1);
    Ticker ticker(1h);

    std::vector<std::pair<std::string, Task<>>> waits;
    waits.emplace_back("a sleep", rank.sleep(1h));
    waits.emplace_back("a sleep", drop_value(ticker.next()));
    waits.emplace_back("Stuck \"stuck\" on rank 0 to answer int", near.ask(1));
    waits.emplace_back("Stuck on rank 1 to answer int", far.ask(1));
    waits.emplace_back("room in the mailbox of", fill(near));
    waits.emplace_back("Stuck on rank 1", fill(far));
    waits.emplace_back("on rank 1 to stop", drop_value(far.stopped()));
    waits.emplace_back("an actor named \"nobody\" on rank 1",
                       drop_value(rank.lookup<Stuck>(1, "nobody")));
    waits.emplace_back("a value from a channel", drop_value(empty.receive()));
    waits.emplace_back("room in a channel", full.send(2));
    waits.emplace_back("a sleep that ends in 3600 s and a value",
                       drop_value(when_all(rank.sleep(1h + 200ms), empty.receive())));
    for (auto& wait : waits) {
      int alive = 0;
      const Error error = co_await error_of(timeout(50ms, guarded(alive, std::move(wait.second))));
      CHECK(error.code() == Code::timeout);
      CHECK_THAT(error.what(),
                 contains("timed out after 50 ms") && contains(wait.first.substr(0, 36)));
      CHECK(alive == 0);
    }
    co_await when_all(near.kill(), far.kill());
    rank.spawn<Stuck>(ActorOptions{.name = "done"});
    co_await rank.linger();
  });
}

TEST_CASE(
    "a timeout that does not pass changes nothing, and an outer one is not taken for an inner") {
  simulate({}, [](Rank& rank) -> Task<> {
    const int value = co_await timeout(2s, after(1s, 5));
    CHECK(value == 5);
    int retries = 0;
    const auto retry = [&]() -> Task<> {
      for (;; ++retries) static_cast<void>(co_await attempt(timeout(1s, rank.sleep(1h))));
    };
    const Error error = co_await error_of(timeout(3500ms, retry()));
    CHECK_THAT(error.what(), contains("after 3.5 s"));
    CHECK(retries == 3);
  });
}

TEST_CASE("cancellation sticks, except under a shield") {
  simulate({}, [](Rank& rank) -> Task<> {
    bool cleaned = false;
    const auto clean_up = [&]() -> Task<> {
      co_await rank.sleep(5s);
      cleaned = true;
    };
    const auto stubborn = [&]() -> Task<> {
      try {
        co_await rank.sleep(1h);
      } catch (const Error& error) {
        CHECK(error.code() == Code::cancelled);
      }
      co_await shield(clean_up());
      co_await rank.sleep(1h);
    };
    const Error error = co_await error_of(timeout(1s, stubborn()));
    CHECK(error.code() == Code::timeout);
    CHECK(cleaned);
    CHECK(rank.now() < 7s);
  });
}

TEST_CASE("a task group waits for all that is spawned into it, at any time") {
  explore(20, {}, [](Rank& rank) -> Task<> {
    int leaves = 0;
    std::function<Task<>(TaskGroup&, int)> branch = [&](TaskGroup& group, int depth) -> Task<> {
      co_await rank.sleep(1s);
      if (depth == 0) ++leaves;
      for (int i = 0; depth > 0 && i < 2; ++i) group.spawn(branch(group, depth - 1));
    };
    co_await task_group([&](TaskGroup& group) { group.spawn(branch(group, 4)); });
    CHECK(leaves == 16);

    std::string kept;
    co_await task_group([&](TaskGroup& group) {
      auto body = [&, text = std::string(100, 'x')]() -> Task<> {
        co_await rank.sleep(1s);
        kept = text;
      };
      group.spawn(moved(body));
    });
    CHECK(kept == std::string(100, 'x'));
  });
}

TEST_CASE("a task group ends early when it is cancelled or when a member fails") {
  simulate({}, [](Rank& rank) -> Task<> {
    int alive = 0;
    co_await task_group([&](TaskGroup& group) -> Task<> {
      group.spawn(guarded(alive, rank.sleep(1h)));
      co_await rank.sleep(1s);
      group.cancel();
    });
    const Error error = co_await error_of(task_group([&](TaskGroup& group) -> Task<> {
      group.spawn(fail_after(1s));
      co_await guarded(alive, rank.sleep(1h));
    }));
    CHECK(std::string(error.what()) == "planned");
    CHECK(alive == 0);
    CHECK(rank.now() < 3s);
  });
}

TEST_CASE("a background task ends with its rank, and its failure ends the rank") {
  int alive = 0;
  simulate({}, [&](Rank& rank) -> Task<> {
    background(guarded(alive, rank.sleep(forever)));
    co_return;
  });
  CHECK(alive == 0);
  const Error error = error_of([] {
    simulate({}, [](Rank& rank) -> Task<> {
      background(fail_after(1s));
      co_await rank.sleep(forever);
    });
  });
  CHECK_THAT(error.what(), contains("rank 0: planned"));
}

}  // namespace
}  // namespace rondo::test
