// Each kind of wait is cancelled at every step, and what was sent is counted against what came.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include "collectives/trial.hpp"
#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace cancelling {

using namespace std::chrono_literals;
using Numbers = std::vector<int>;

enum class By : std::uint8_t { race, timeout, nested_race };

Task<> after_steps(int steps) {
  for (int step = 0; step < steps; ++step) co_await yield();
}

/// Nothing if the task was cancelled first.
template <class T>
Task<std::optional<detail::Value<T>>> cut_off(By by, int steps, Task<T> task) {
  if (by == By::timeout) {
    Result<T> result = co_await attempt(timeout(steps * 60ns, std::move(task)));
    if (!result && result.error().code() == Code::timeout) co_return std::nullopt;
    co_return std::move(*result);
  }
  if (by == By::nested_race) task = timeout(1h, timeout(2h, std::move(task)));
  auto first = co_await when_any(std::move(task), after_steps(steps));
  if (first.index() == 1) co_return std::nullopt;
  co_return std::get<0>(std::move(first));
}

/// Runs `app` for each way to cancel, each step up to `steps`, and several schedules.
template <class Trial>
void at_every_step(int steps, Trial trial) {
  for (const By by : {By::race, By::timeout, By::nested_race}) {
    for (int step = 0; step < steps; ++step) {
      CAPTURE(by, step);
      explore(3, [&](std::uint64_t seed) { trial(by, step, seed * steps + step); });
    }
  }
}

Numbers up_to(int count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Tries until it gets through, with ever more patience.
template <class Make>
auto persist(By by, int steps, int& cancelled, Make make)
    -> Task<detail::Value<typename decltype(make())::value_type>> {
  for (;; steps += 1 + steps / 2, ++cancelled) {
    auto value = co_await cut_off(by, steps, make());
    if (value) co_return std::move(*value);
  }
}

TEST_CASE("a channel's cancelled sends and receives move nothing") {
  int cancelled = 0;
  at_every_step(8, [&](By by, int step, std::uint64_t seed) {
    Numbers got;
    simulate({.seed = seed}, [&](Rank&) -> Task<> {
      Channel<int> channel(1);
      const auto sender = [&]() -> Task<> {
        for (int i = 0; i < 10; ++i)
          co_await persist(by, step, cancelled, [&] { return channel.send(i); });
        channel.close();
      };
      const auto receiver = [&]() -> Task<> {
        while (const auto value =
                   co_await persist(by, step, cancelled, [&] { return channel.receive(); })) {
          got.push_back(*value);
        }
      };
      co_await when_all(sender(), receiver());
    });
    CHECK(got == up_to(10));
  });
  CHECK(cancelled > 100);
}

struct Notebook {
  Numbers* got;
  Task<> handle(int number) const {
    co_await after_steps(3);
    got->push_back(number);
  }
};

TEST_CASE("a tell or an ask that returns is handled once, and one that is cancelled at most once") {
  const int home = GENERATE(0, 1);
  const bool asks = GENERATE(false, true);
  int cancelled = 0;
  at_every_step(30, [&](By by, int step, std::uint64_t seed) {
    Numbers sent;
    Numbers got;
    simulate({.ranks = 2, .seed = seed}, [&](Rank& rank) -> Task<> {
      if (rank.id() == home)
        rank.spawn<Notebook>(ActorOptions{.name = "notebook", .mailbox = 2}, &got);
      if (rank.id() == 0) {
        const auto notebook = co_await rank.lookup<Notebook>(home, "notebook");
        for (int i = 0; i < 10; ++i) {
          Task<> call = asks ? notebook.ask(i) : notebook.tell(i);
          if (co_await cut_off(by, step, std::move(call))) sent.push_back(i);
        }
        co_await notebook.stop();
      }
      co_await rank.linger();
    });
    CHECK(std::ranges::adjacent_find(got, std::greater_equal()) == got.end());
    CHECK(std::ranges::includes(got, sent));
    if (home == 0 && !asks && by == By::timeout) CHECK(got == sent);
    cancelled += 10 - static_cast<int>(sent.size());
  });
  CHECK(cancelled > 50);
}

TEST_CASE("a cancelled receive leaves its message for the next, and the group whole") {
  // A letter, an offer of one piece, and one of several.
  const std::size_t count = GENERATE(1, 30'000, 200'000);
  const int source = GENERATE(1, any_rank, 0);
  int cancelled = 0;
  at_every_step(count == 1 ? 30 : 6, [&](By by, int step, std::uint64_t seed) {
    Numbers got;
    const SimOptions options{.ranks = 2, .seed = seed, .within_node = {200ns, 1e12}};
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      const auto sender = [&]() -> Task<> {
        for (int i = 0; i < 3 && rank.id() == (source == 0 ? 0 : 1); ++i) {
          const Numbers message(count, i);
          if (source == 0) co_await after_steps(5);  // Or it would be there before any receive.
          co_await world.send(message, 0);
        }
      };
      const auto once = [&](int& value) -> Task<> {
        Numbers place(count, -1);  // Gone at once if this is cancelled.
        co_await world.receive(place, source);
        value = std::memcmp(place.data(), place.data() + 1, (count - 1) * sizeof(int)) == 0
                    ? place[0]
                    : -1;
      };
      const auto receiver = [&]() -> Task<> {
        for (int value = 0; rank.id() == 0 && got.size() < 3; got.push_back(value)) {
          co_await persist(by, step, cancelled, [&] { return once(value); });
        }
      };
      co_await when_all(sender(), receiver());
      co_await world.barrier();
    });
    CHECK(got == up_to(3));
  });
  CHECK(cancelled > 20);
}

TEST_CASE("receives that race for one buffer each keep their own message") {
  const std::size_t count = GENERATE(1, 150'000);
  explore(count == 1 ? 200 : 20, [&](std::uint64_t seed) {
    std::array<Numbers, 2> got;
    simulate({.ranks = 3, .seed = seed}, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      Numbers box(count);
      for (int i = 0; i < 4 && rank.id() > 0; ++i) {
        std::ranges::fill(box, 10 * rank.id() + i);
        co_await world.send(box, 0);
      }
      for (int i = 0; i < 8 && rank.id() == 0; ++i) {
        const auto first = co_await when_any(world.receive(box, 1), world.receive(box, 2));
        CHECK(box.front() == box.back());
        got[first.index()].push_back(box.front());
      }
      co_await world.barrier();
    });
    CHECK(got[0] == Numbers{10, 11, 12, 13});
    CHECK(got[1] == Numbers{20, 21, 22, 23});
  });
}

TEST_CASE("a message that is given back is not overtaken by the next of its sender") {
  simulate({.ranks = 2, .jitter = false}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::array<Numbers, 2> boxes{Numbers(1'000'000, 1), Numbers(1'000'000, 2)};
    if (rank.id() == 1) {
      co_await when_all(world.send(boxes[0], 0), world.send(boxes[1], 0));
      co_return;
    }
    co_await when_all(error_of(timeout(100us, world.receive(boxes[0], 1))),
                      world.receive(boxes[1], 1));
    CHECK(boxes[1] == Numbers(1'000'000, 1));
    co_await world.receive(boxes[0], 1);
    CHECK(boxes[0] == Numbers(1'000'000, 2));
  });
}

TEST_CASE("a send that returns is received once, and a cancelled one whole or not at all") {
  const std::size_t count = GENERATE(1, 100'000);
  int cancelled = 0;
  at_every_step(count == 1 ? 12 : 30, [&](By by, int step, std::uint64_t seed) {
    bool sent = false;
    std::optional<Code> outcome;
    // Ranks 0 and 3 have no link at first, so even a small send has to wait.
    const SimOptions options{.ranks = 8, .seed = seed, .within_node = {200ns, 1e12}};
    simulate(options, [&](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      Numbers box(count, rank.id());
      if (rank.id() == 3) sent = (co_await cut_off(by, step, world.send(box, 0))).has_value();
      if (rank.id() != 0) co_return co_await rank.linger();
      const Result<Received> came = co_await attempt(timeout(1s, world.receive(box, 3)));
      if (came) CHECK(box == Numbers(count, 3));
      if (!came) outcome = came.error().code();
      co_await rank.linger();
    });
    if (sent) CHECK(!outcome);
    if (outcome) CHECK((outcome == Code::revoked || outcome == Code::timeout));
    cancelled += !sent;
  });
  CHECK(cancelled > 10);
}

TEST_CASE("a send that nobody receives fails a rank, whichever ends first") {
  const int lingerer = GENERATE(0, 1, 2);
  const int to = GENERATE(0, 1);
  explore(30, [&](std::uint64_t seed) {
    const Error error = error_of([&] {
      simulate({.ranks = 2, .seed = seed}, [&](Rank& rank) -> Task<> {
        const Communicator world = co_await Communicator::world(rank);
        co_await world.barrier();
        if (rank.id() == 0) co_await world.send(one(seed), to);
        if (rank.id() == lingerer) co_await rank.linger();
      });
    });
    CHECK_THAT(error.what(), contains("ended without receiving 1 message that rank 0 had sent") ||
                                 contains("rank 1 has already finished"));
  });
}

TEST_CASE("no message overtakes one that its dead sender never finished") {
  simulate({.ranks = 2, .faults = {Fault::crash(0, 1s)}}, [](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    std::vector<int> large(1 << 20);
    int small = 7;
    if (rank.id() == 0) {
      const auto later = [&]() -> Task<> {
        co_await rank.sleep(1ms);
        co_await world.send(one(small), 1);
      };
      co_await when_all(world.send(large, 1), later());
    } else {
      co_await rank.sleep(2s);
      const Error error = co_await error_of(world.receive(large, 0));
      CHECK(error.code() == Code::rank_lost);
    }
  });
}

TEST_CASE("a shrink excuses the messages that were on their way, and no later one") {
  const bool forgets_one = GENERATE(false, true);
  const auto app = [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    int value = 0;
    if (rank.id() == 2) co_await world.send(one(value), 3);
    if (rank.id() == 3) co_await world.receive(one(value), 2);
    co_await rank.sleep(2s - rank.now());
    if (rank.id() == 2 && !forgets_one) co_await world.send(one(value), 3);
    co_await rank.sleep(100ms);
    const Communicator next = co_await world.shrink();
    if (rank.id() == 2 && forgets_one) co_await next.send(one(value), 3);
    co_await rank.sleep(100ms);
  };
  // Rank 3 ends before anything more from rank 2 reaches it.
  const SimOptions options{.ranks = 4, .nodes = {0, 1, 2, 3}, .faults = {Fault::cut(2, 3, 1s, 5s)}};
  if (forgets_one) {
    CHECK_THROWS_WITH(simulate(options, app), contains("without receiving 1 message"));
  } else {
    CHECK_NOTHROW(simulate(options, app));
  }
}

TEST_CASE("a receive from any rank is told of a loss once, and then hears the others") {
  explore(30, [](std::uint64_t seed) {
    simulate({.ranks = 4, .seed = seed, .faults = {Fault::crash(2, 1s), Fault::crash(3, 5s)}},
             [](Rank& rank) -> Task<> {
               const Communicator world = co_await Communicator::world(rank);
               int value = rank.id();
               for (int i = 0; i < 2 && rank.id() > 0; ++i) {
                 co_await rank.sleep(rank.id() == 1 ? 3s : 1h);
                 co_await world.send(one(value), 0);
               }
               for (int lost = 2; lost < 4 && rank.id() == 0; ++lost) {
                 const Error error = co_await error_of(world.receive(one(value), any_rank));
                 CHECK(error.ranks() == Numbers{lost});
                 const Received next = co_await world.receive(one(value), any_rank);
                 CHECK(next.source == 1);
               }
               if (rank.id() == 0) co_await error_of(world.receive(one(value), any_rank));
             });
  });
}

}  // namespace cancelling
}  // namespace rondo::test
