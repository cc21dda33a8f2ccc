// operated_rank MODE: a job to watch and to send signals to. It goes on until the file "go" exists.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <thread>

using namespace rondo;
using namespace std::chrono_literals;

struct Chore {};
struct Dawdle {};
struct DawdleLater {};
struct Tick {};

namespace {

void say(const std::string& text) {
  fmt::print("rank {} {}\n", this_rank().id(), text);
  std::fflush(stdout);
}

void block() {
  while (!std::filesystem::exists("go")) std::this_thread::sleep_for(2ms);
}

}  // namespace

struct Clerk {
  Task<> handle(Chore /*message*/) {
    while (!std::filesystem::exists("work")) co_await this_rank().sleep(2ms);
    ++done;
  }
  Task<> handle(Tick /*message*/) {
    std::this_thread::sleep_for(10ms);
    ++done;
    co_await self(this).tell(Tick{});
    co_await yield();
  }
  static void handle(Dawdle /*message*/) { block(); }
  static Task<> handle(DawdleLater /*message*/) {
    co_await this_rank().sleep(1ms);
    block();
  }
  void on_stop() const { say(fmt::format("stops after {}", done)); }

  int done = 0;
};

namespace {

/// Rank 2 is late for every call.
Task<> straggle(Rank& rank) {
  const auto world = co_await Communicator::world(rank);
  const auto clerk = rank.spawn<Clerk>({.name = "\x1b[2J\"odd\"\n"});
  for (int i = 0; i < 1 + rank.id(); ++i) co_await clerk.tell(Chore{});
  co_await world.barrier();
  say("is ready");
  for (std::vector<int> go(20'000); go[0] == 0;) {
    if (rank.id() == 2) co_await rank.sleep(50ms);
    go[0] = std::filesystem::exists("go") ? 1 : 0;
    co_await world.allreduce(go, max);
  }
  co_await clerk.kill();
}

/// Rank 1 has chores left, and waits in one call while rank 0 waits for it in another way.
Task<> serve(Rank& rank, bool blocks) {
  const auto world = co_await Communicator::world(rank);
  co_await world.barrier();
  if (rank.id() == 0) {
    const Result<Received> heard = co_await attempt(world.receive(std::span<int>(), 1));
    co_return say(heard.error().what());
  }
  const auto clerk = rank.spawn<Clerk>();
  for (int i = 0; i < 3; ++i) co_await clerk.tell(Chore{});
  say(fmt::format("is process {}", getpid()));
  if (blocks) block();
  co_await world.barrier();
}

Task<> tick(Rank& rank) {
  co_await rank.spawn<Clerk>().tell(Tick{});
  std::raise(SIGTERM);
  co_await rank.sleep(1h);
}

Task<> dawdle(Rank& rank) {
  const auto clerk = rank.spawn<Clerk>();
  co_await rank.sleep(600ms);  // The watching thread falls asleep meanwhile.
  if (rank.id() == 0) co_await clerk.ask(Dawdle{});
  if (rank.id() == 1) co_await clerk.tell(DawdleLater{});
  if (rank.id() == 2) block();
  co_await rank.linger();
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string mode = argv[1];
  if (mode == "straggle") return run(straggle);
  if (mode == "tick") return run(tick);
  if (mode == "dawdle") return run(dawdle);
  return run([&](Rank& rank) { return serve(rank, mode == "block"); });
}
