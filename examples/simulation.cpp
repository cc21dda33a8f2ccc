// The simulator finds a planted bug, and replays it.
//
//   simulation                 tries seeds until one fails, and prints it
//   RONDO_SEED=N simulation    runs that one again
//   simulation fixed           tries the same seeds on the mended program
#include <rondo/runtime/runtime.hpp>

#include <fmt/format.h>

#include <stdexcept>
#include <string_view>

using namespace std::chrono_literals;

struct Read {};
struct Write {
  int value;
};
struct Increment {};

struct Register {
  int value = 0;

  int handle(Read /*read*/) const { return value; }
  void handle(Write write) { value = write.value; }
  void handle(Increment /*increment*/) { ++value; }
};

rondo::Task<> count_ranks(rondo::Rank& rank, bool fixed) {
  if (rank.id() == 0) {
    const auto count = rank.spawn<Register>({.name = "count"});
    co_await rank.sleep(1h);  // Virtual time: it passes at once.
    const int counted = co_await count.ask(Read{});
    if (counted != 2) throw std::runtime_error(fmt::format("counted {} of 2 ranks", counted));
    co_return;
  }
  const auto count = co_await rank.lookup<Register>(0, "count");
  co_await rank.sleep(1us * static_cast<int>(rank.random() % 1000));
  if (fixed) {
    co_await count.ask(Increment{});
  } else {
    const int seen = co_await count.ask(Read{});
    co_await count.ask(Write{seen + 1});  // The bug: the other rank may have written since.
  }
}

int main(int argc, char** argv) {
  const bool fixed = argc > 1 && std::string_view(argv[1]) == "fixed";
  try {
    rondo::explore(1000, {.ranks = 3}, [=](rondo::Rank& rank) { return count_ranks(rank, fixed); });
  } catch (const std::exception& error) {
    fmt::print("{}\n", error.what());
    return 1;
  }
  fmt::print("no seed fails\n");
}
