// usage: rondo_death busy|waiting, under `rondo run --keep-going`
// Rank 1 kills itself while the others allreduce without a pause and have an ask pending with it,
// or while they wait for it in a barrier, some of them with no link to it. Prints "killed SECONDS"
// and, from each survivor, "failed SECONDS", by the machine's monotonic clock.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace {

using rondo::Communicator;
using rondo::Rank;
using rondo::Task;

constexpr int kVictim = 1;

struct Hoarder {
  void handle(int /*question*/, rondo::Reply<> reply) { unanswered.push_back(std::move(reply)); }
  std::vector<rondo::Reply<>> unanswered;
};

void stamp(const char* what) {
  const std::chrono::duration<double> now = std::chrono::steady_clock::now().time_since_epoch();
  std::printf("%s %.6f\n", what, now.count());
  std::fflush(stdout);
}

Task<> die_within(Rank& rank, std::uint64_t microseconds) {
  co_await rank.sleep(std::chrono::microseconds(rank.random() % microseconds));
  stamp("killed");
  std::raise(SIGKILL);
}

Task<> keep_summing(Communicator world) {
  for (std::vector<float> values(100'000);;) co_await world.allreduce(values);
}

Task<> ask_victim(Rank& rank) {
  const auto hoarder = co_await rank.lookup<Hoarder>(kVictim, "hoarder");
  co_await hoarder.ask(0);
}

void expect_blame(const rondo::Result<>& result) {
  if (result || result.error().ranks() != std::vector{kVictim}) {
    throw std::runtime_error(result ? "an operation did not fail" : result.error().what());
  }
}

Task<> app(Rank& rank, bool busy) {
  rank.spawn<Hoarder>(rondo::ActorOptions{.name = "hoarder"});
  const Communicator world = co_await Communicator::world(rank);
  // After the second, every rank has left the first, so neither can fail for the death.
  co_await world.barrier();
  const rondo::Result<> second = co_await attempt(world.barrier());
  if (rank.id() == kVictim && busy)
    co_await when_all(keep_summing(world), die_within(rank, 50'000));
  if (rank.id() == kVictim) co_await die_within(rank, 1000);
  Task<> collective = busy ? keep_summing(world) : world.barrier();
  Task<> question = busy ? ask_victim(rank) : world.barrier();
  const auto [pending, asked] =
      co_await when_all(attempt(std::move(collective)), attempt(std::move(question)));
  const rondo::Result<> later = co_await attempt(world.barrier());
  stamp("failed");
  for (const rondo::Result<>& result : {second ? pending : second, asked, later})
    expect_blame(result);
}

}  // namespace

int main(int argc, char** argv) {
  const bool busy = argc > 1 && std::string(argv[1]) == "busy";
  return rondo::run([&](Rank& rank) { return app(rank, busy); });
}
