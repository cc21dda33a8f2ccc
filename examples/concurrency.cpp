// Task groups, a bounded channel, a ticker, blocking work, a race and a timeout.
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <thread>

using namespace std::chrono_literals;
using rondo::Task;

Task<> produce(rondo::Channel<int>& numbers) {
  rondo::Ticker ticker(2ms);
  for (int number = 1; number <= 10; ++number) {
    co_await ticker.next();
    co_await numbers.send(number);  // Waits while the channel is full.
  }
  numbers.close();
}

Task<> add_squares(rondo::Channel<int>& numbers, int& sum) {
  for (;;) {
    const std::optional<int> number = co_await numbers.receive();
    if (!number) co_return;
    const int square = co_await rondo::offload([&] {
      std::this_thread::sleep_for(5ms);  // Blocks another thread, and not the rank.
      return *number * *number;
    });
    sum += square;  // No lock: a rank's tasks take turns.
  }
}

Task<> tortoise(rondo::Rank& rank) {
  struct Farewell {
    ~Farewell() { fmt::print("the tortoise is unwound\n"); }
  } const farewell;
  co_await rank.sleep(1h);
}

Task<> app(rondo::Rank& rank) {
  rondo::Channel<int> numbers(2);
  int sum = 0;
  co_await rondo::task_group([&](rondo::TaskGroup& group) {
    group.spawn(produce(numbers));
    for (int worker = 0; worker < 3; ++worker) group.spawn(add_squares(numbers, sum));
  });
  fmt::print("the squares add up to {}\n", sum);

  const auto winner = co_await rondo::when_any(tortoise(rank), rank.sleep(1ms));
  fmt::print("task {} won the race\n", winner.index());

  rondo::Channel<int> silent(1);
  const auto late = co_await rondo::attempt(rondo::timeout(10ms, silent.receive()));
  fmt::print("{}\n", late.error().what());
}

int main() { return rondo::run(app); }
