// The program of docs/tutorial.md: it counts primes on all ranks, and survives the loss of some.
//
//   rondo run -n 4 primes                      as a job
//   rondo run -n 4 --keep-going primes kill    the same, but rank 2 kills itself
//   primes test                                in simulation, with crashes
#include <rondo/rondo.hpp>

#include <csignal>
#include <cstdio>
#include <numeric>
#include <string_view>

bool is_prime(int number) {
  for (int factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return false;
  }
  return number >= 2;
}

struct Range {
  int first;
  int end;
};

struct Counter {
  int handle(Range range) const {
    int primes = 0;
    for (int number = range.first; number < range.end; ++number) primes += is_prime(number);
    return primes;
  }
};

rondo::Task<int> count_on(rondo::Rank& rank, int worker, Range range) {
  const rondo::ActorRef<Counter> counter = co_await rank.lookup<Counter>(worker, "counter");
  co_return co_await counter.ask(range);
}

rondo::Task<int> count_anywhere(rondo::Rank& rank, int worker, Range range) {
  for (;; worker = (worker + 1) % rank.size()) {
    const rondo::Result<int> primes = co_await rondo::attempt(count_on(rank, worker, range));
    if (primes) co_return *primes;
    if (primes.error().code() != rondo::Code::rank_lost) throw primes.error();
  }
}

rondo::Task<> app(rondo::Rank& rank, int& total) {
  rank.spawn<Counter>({.name = "counter"});
  if (rank.id() == 0) {
    std::vector<rondo::Task<int>> tasks;
    for (int i = 0; i < 10; ++i) {
      tasks.push_back(count_anywhere(rank, i % rank.size(), {100 * i, 100 * i + 100}));
    }
    const std::vector<int> counts = co_await rondo::when_all(std::move(tasks));
    total = std::reduce(counts.begin(), counts.end());
  }
  co_await rank.linger();
}

int test() try {
  int total = 0;
  const auto program = [&](rondo::Rank& rank) { return app(rank, total); };
  const rondo::SimReport calm = rondo::simulate({.ranks = 4}, program);

  int crashes = 0;
  rondo::explore(200, [&](std::uint64_t seed) {
    total = 0;
    const auto crash = rondo::Fault::crash_at_random_step(2, calm.steps[2]);
    const auto report = rondo::simulate({.ranks = 4, .seed = seed, .faults = {crash}}, program);
    if (total != 168) throw std::runtime_error("the count is wrong");
    crashes += !report.crashed.empty();
  });
  std::printf("200 runs were right, and %d had a crash\n", crashes);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

int main(int argc, char** argv) {
  const std::string_view mode = argc > 1 ? argv[1] : "";
  if (mode == "test") return test();
  return rondo::run([&](rondo::Rank& rank) -> rondo::Task<> {
    if (mode == "kill" && rank.id() == 2) std::raise(SIGKILL);
    int total = 0;
    co_await app(rank, total);
    if (rank.id() == 0) std::printf("%d primes below 1000\n", total);
  });
}
