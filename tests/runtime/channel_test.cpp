#include <rondo/runtime/runtime.hpp>

#include <array>

#include "support/catch.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE(
    "a channel passes each value once, in each sender's order, and holds no more than it may") {
  explore(50, {}, [](Rank&) -> Task<> {
    Channel<std::unique_ptr<int>> channel(3);
    int sent = 0;
    std::vector<int> received;
    const auto sender = [&](int first) -> Task<> {
      for (int i = first; i < first + 100; ++i) {
        co_await channel.send(std::make_unique<int>(i));
        REQUIRE(++sent - std::ssize(received) <= 3);
      }
    };
    const auto senders = [&]() -> Task<> {
      co_await when_all(sender(0), sender(100), sender(200));
      channel.close();
    };
    const auto receiver = [&]() -> Task<> {
      while (const auto value = co_await channel.receive()) received.push_back(**value);
    };
    co_await when_all(senders(), receiver(), receiver());
    std::array next{0, 100, 200};
    for (const int value : received) REQUIRE(value == next.at(value / 100)++);
    CHECK(next == std::array{100, 200, 300});
  });
}

TEST_CASE("a receive that loses a race loses no value") {
  explore(100, {.jitter = false}, [](Rank& rank) -> Task<> {
    Channel<int> left(1);
    Channel<int> right(1);
    const auto send_both = [&]() -> Task<> {
      co_await rank.sleep(1s);
      co_await when_all(left.send(1), right.send(2));
    };
    const auto outcome = co_await when_all(when_any(left.receive(), right.receive()), send_both());
    const bool left_won = std::get<0>(outcome).index() == 0;
    CHECK(left.try_receive() == (left_won ? std::nullopt : std::optional(1)));
    CHECK(right.try_receive() == (left_won ? std::optional(2) : std::nullopt));
  });
}

TEST_CASE("a closed channel gives what it holds and takes nothing more") {
  simulate({}, [](Rank& rank) -> Task<> {
    Channel<std::string> channel(1);
    CHECK_FALSE(channel.try_send("kept"));
    CHECK(channel.try_send("too many") == "too many");
    const auto close_later = [&]() -> Task<> {
      co_await rank.sleep(1s);
      channel.close();
    };
    const auto outcome = co_await when_all(error_of(channel.send("waiting")), close_later());
    CHECK(std::get<0>(outcome).code() == Code::stopped);
    const auto last = co_await channel.receive();
    const auto none = co_await channel.receive();
    CHECK(last == "kept");
    CHECK_FALSE(none);
    CHECK(channel.try_send("late") == "late");
  });
  CHECK(error_of([] { Channel<int>(0); }).code() == Code::invalid_argument);
}

}  // namespace
}  // namespace rondo::test
