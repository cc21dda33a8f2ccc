#include <rondo/runtime/runtime.hpp>

#include <algorithm>
#include <atomic>
#include <memory>
#include <random>
#include <thread>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

Task<int> at_once(int value) { co_return value; }

Task<int> after(Duration delay, int value) {
  co_await this_rank().sleep(delay);
  co_return value;
}

TEST_CASE("a task does nothing until it is awaited, and gives its value or its exception") {
  simulate({}, [](Rank&) -> Task<> {
    bool ran = false;
    const auto body = [&]() -> Task<std::unique_ptr<int>> {
      ran = true;
      co_return std::make_unique<int>(co_await after(1ms, 7));
    };
    const Task<std::unique_ptr<int>> task = body();
    CHECK_FALSE(ran);
    const std::unique_ptr<int> value = co_await task;
    CHECK(*value == 7);

    const auto again = [&]() -> Task<> { co_await task; };
    const Error twice = co_await error_of(again());
    CHECK_THAT(twice.what(), contains("already been awaited"));

    const auto thrower = []() -> Task<int> {
      co_await yield();
      throw std::out_of_range("too far");
    };
    Result<int> result = co_await attempt(thrower());
    REQUIRE_FALSE(result);
    CHECK(result.error().code() == Code::failed);
    CHECK_THROWS_WITH(result.value(), "too far");
  });
}

TEST_CASE("millions of awaits that finish at once use no stack") {
  simulate({}, [](Rank&) -> Task<> {
    std::int64_t total = 0;
    for (int i = 0; i < 3'000'000; ++i) total += co_await at_once(1);
    CHECK(total == 3'000'000);
  });
}

TEST_CASE("a task that a conditional expression picks is destroyed once") {
  simulate({}, [](Rank&) -> Task<> {
    for (int i = 0; i < 2; ++i) {
      const int direct = co_await (i == 0 ? at_once(1) : after(1ms, 2));
      const int passed = co_await timeout(1s, i == 0 ? at_once(1) : after(1ms, 2));
      CHECK(direct == i + 1);
      CHECK(passed == i + 1);
    }
  });
}

TEST_CASE("timers fire in order, and never early, however many are cancelled") {
  const std::string transport = GENERATE("sim", "shm");
  on_ranks(transport, 1, [](Rank& rank) -> Task<> {
    std::mt19937 random(5);
    std::vector<Duration> woken;
    const Duration start = rank.now() + 200ms;
    const auto sleeper = [&](Duration due) -> Task<> {
      co_await detail::sleep_until(due);
      CHECK(rank.now() >= due);
      woken.push_back(due);
    };
    const auto quitter = [](Duration due) -> Task<> {
      co_await when_any(detail::sleep_until(due), yield());
    };
    std::vector<Task<>> tasks;
    for (int i = 0; i < 200; ++i) {
      tasks.push_back(sleeper(start + random() % 50 * 1ms));
      tasks.push_back(quitter(start + random() % 50 * 1ms));
    }
    co_await when_all(std::move(tasks));
    CHECK(woken.size() == 200);
    CHECK(std::ranges::is_sorted(woken));
  });
}

TEST_CASE("a ticker keeps to its grid, and counts the ticks that were missed") {
  simulate({.jitter = false}, [](Rank& rank) -> Task<> {
    Ticker ticker(10s);
    std::vector<std::pair<std::int64_t, std::int64_t>> seen;
    for (int work : std::vector{3, 9, 25, 0}) {
      const std::int64_t passed = co_await ticker.next();
      seen.emplace_back(passed, rank.now() / 1s);
      co_await rank.sleep(work * 1s);
    }
    const std::int64_t passed = co_await ticker.next();
    seen.emplace_back(passed, rank.now() / 1s);
    CHECK(seen == decltype(seen){{1, 10}, {1, 20}, {1, 30}, {2, 55}, {1, 60}});
  });
}

TEST_CASE("offloaded jobs block on other threads while the rank goes on") {
  on_ranks("shm", 1, [](Rank&) -> Task<> {
    std::atomic<int> stage = 0;
    const auto wait_for = [&stage](int wanted) {
      while (stage < wanted) std::this_thread::yield();
      ++stage;
      return std::this_thread::get_id();
    };
    const auto on_loop = [&]() -> Task<> {
      co_await yield();
      stage = 1;
    };
    const auto [second, first, nothing] = co_await when_all(
        offload([&] { return wait_for(2); }), offload([&] { return wait_for(1); }), on_loop());
    CHECK(first != std::this_thread::get_id());
    CHECK(first != second);

    const Error error =
        co_await error_of(offload([] { throw std::runtime_error("disk on fire"); }));
    CHECK(std::string(error.what()) == "disk on fire");
  });
}

TEST_CASE("a cancelled offload is waited for") {
  on_ranks("shm", 1, [](Rank&) -> Task<> {
    bool finished = false;
    const auto slow = [&] {
      std::this_thread::sleep_for(30ms);
      finished = true;
    };
    const auto first = co_await when_any(offload(slow), yield());
    CHECK(first.index() == 1);
    CHECK(finished);
  });
}

TEST_CASE("calls that need a rank say so outside one") {
  CHECK_THAT(error_of([] { this_rank(); }).what(), contains("must be made by a task of a rank"));
}

}  // namespace
}  // namespace rondo::test
