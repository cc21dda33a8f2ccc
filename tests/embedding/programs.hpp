#pragma once
// What the embedded ranks run. Catch2's assertions are for one thread, so these report by value.
#include <rondo/runtime/options.hpp>
#include <rondo/runtime/rank.hpp>

#include <atomic>
#include <stdexcept>
#include <vector>

namespace rondo::test {

struct Add {
  int amount;
};
struct Counter {
  int total = 0;
  int handle(Add add) { return total += add.amount; }
};

struct Total {};
/// Gives its total only once it has reached `goal`.
struct Tally {
  int goal;
  int total = 0;
  std::vector<Reply<int>> askers;

  void handle(Add add) {
    total += add.amount;
    answer_if_due();
  }
  void handle(Total /*ask*/, Reply<int> reply) {
    askers.push_back(std::move(reply));
    answer_if_due();
  }
  void answer_if_due() {
    if (total < goal) return;
    for (Reply<int>& asker : askers) asker.send(total);
  }
};

/// Each rank adds 1 to `count` to its right neighbour's tally, and throws unless its own is right.
inline Task<> pass_numbers(Rank& rank, int count) {
  const int sum = count * (count + 1) / 2;
  const auto own = rank.spawn<Tally>(ActorOptions{.name = "tally"}, sum);
  const auto next = co_await rank.lookup<Tally>((rank.id() + 1) % rank.size(), "tally");
  for (int number = 1; number <= count; ++number) co_await next.tell(Add{number});
  const int total = co_await own.ask(Total{});
  if (total != sum) throw std::runtime_error("the numbers do not add up");
}
inline Task<> ring(Rank& rank) { return pass_numbers(rank, 1000); }

/// Stands in a task's frame, to show that the frame was unwound.
struct Witness {
  explicit Witness(std::atomic<int>& count) : alive(count) { ++alive; }
  Witness(const Witness&) = delete;
  ~Witness() { --alive; }
  std::atomic<int>& alive;
};

inline Task<> idle_on(Rank& rank, std::atomic<int>& alive) {
  const Witness witness(alive);
  co_await rank.sleep(forever);
}

inline std::vector<Options> job_on(Transport transport, int ranks) {
  return local_job(ranks, {.transport = transport});
}

}  // namespace rondo::test
