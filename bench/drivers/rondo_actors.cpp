// usage: rondo_actors ask|tell|idle|remote|simulate
#include <rondo/rondo.hpp>

#include <sys/resource.h>

#include <cstdlib>
#include <new>
#include <stdexcept>
#include <string>

#include "actor_timing.hpp"

namespace {
std::size_t allocations = 0;
}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept {
  std::free(block);
}

namespace {

using rondo::ActorRef;
using rondo::Rank;
using rondo::Task;

struct Add {
  std::int64_t amount;
};
struct Counter {
  std::int64_t total = 0;
  std::int64_t handle(Add add) { return total += add.amount; }
};

void require(bool holds) {
  if (!holds) throw std::runtime_error("the result is wrong");
}

/// Reports nanoseconds a message, and allocations a message once warm.
Task<> time_messages(ActorRef<Counter> counter, int count, bool asks) {
  bench::Batches batches;
  std::int64_t sent = 0;
  double warm_allocations = 0;
  while (batches.more()) {
    const std::size_t before = allocations;
    const bool warm = batches.warm();
    batches.start();
    for (int i = 0; asks && i < count; ++i) co_await counter.ask(Add{1});
    for (int i = 0; !asks && i < count; ++i) co_await counter.tell(Add{1});
    const std::int64_t total = co_await counter.ask(Add{0});
    batches.stop();
    require(total == (sent += count));
    if (warm) warm_allocations += static_cast<double>(allocations - before);
  }
  bench::report(batches.median_ns_each(count),
                warm_allocations / static_cast<double>(sent - count));
}

/// Reports the bytes of an actor that has handled a message, less those of its state.
Task<> weigh_idle(Rank& rank) {
  std::vector<ActorRef<Counter>> actors(bench::kIdleActors);
  const double before = bench::heap_in_use();
  for (ActorRef<Counter>& actor : actors) actor = rank.spawn<Counter>();
  for (const ActorRef<Counter>& actor : actors) require(1 == co_await actor.ask(Add{1}));
  bench::report((bench::heap_in_use() - before) / bench::kIdleActors - sizeof(Counter));
}

Task<> ask_another_rank(Rank& rank) {
  const auto world = co_await rondo::Communicator::world(rank);
  if (rank.id() == 0) {
    const ActorRef<Counter> counter = co_await rank.spawn_on<Counter>(1);
    co_await time_messages(counter, bench::kRoundTrips, true);
  }
  co_await world.barrier();
}

/// Reports seconds, and peak MiB.
void simulate_large_job() {
  constexpr int kRanks = 1024;
  const auto began = std::chrono::steady_clock::now();
  rondo::simulate({.ranks = kRanks}, [](Rank& rank) -> Task<> {
    const auto world = co_await rondo::Communicator::world(rank);
    std::vector<float> values(1024, 1);
    co_await world.allreduce(values);
    require(values.front() == kRanks && values.back() == kRanks);
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  bench::report(std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(),
                static_cast<double>(usage.ru_maxrss) / 1024);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 2 ? argv[1] : "";
  if (mode == "simulate") {
    simulate_large_job();
    return 0;
  }
  return rondo::run([&](Rank& rank) {
    if (mode == "ask") return time_messages(rank.spawn<Counter>(), bench::kAsks, true);
    if (mode == "tell") return time_messages(rank.spawn<Counter>(), bench::kTells, false);
    if (mode == "idle") return weigh_idle(rank);
    if (mode == "remote") return ask_another_rank(rank);
    throw std::invalid_argument("usage: rondo_actors ask|tell|idle|remote|simulate");
  });
}
