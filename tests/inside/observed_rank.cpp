// observed_rank MODE: a program for the reports, the trace and the log to describe.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <thread>

using namespace rondo;
using namespace std::chrono_literals;

struct Nap {
  Duration length;
};
struct Complain {};
struct Sleeper {
  static Task<> handle(Nap nap) { return this_rank().sleep(nap.length); }
  static void handle(Complain /*message*/) { throw std::runtime_error("too noisy"); }
};

namespace {

void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

Task<> work(Rank& rank) {
  const auto world = co_await Communicator::world(rank);
  const auto odd = rank.spawn<Sleeper>(ActorOptions{.name = "a\"b\\c\n\t\x01 \xc3\xa9 \xff{}"});
  for (int i = 0; i < 3; ++i) co_await odd.ask(Nap{2ms});
  std::vector<float> ones(5, 1);
  co_await world.allreduce(ones);
}

Task<> crowd(Rank& rank) {
  const auto sleeper = rank.spawn<Sleeper>();
  for (int i = 0; i < 10'000; ++i) co_await sleeper.ask(Nap{});
}

Task<> complain(Rank& rank) {
  const auto world = co_await Communicator::world(rank);
  const auto sleeper = rank.spawn<Sleeper>(ActorOptions{.on_failure = OnFailure::restart});
  co_await sleeper.tell(Complain{});
  co_await sleeper.ask(Nap{});
  co_await world.barrier();
}

// Rank 0 waits in a barrier, rank 1 for an actor, and rank 2 blocks its thread. All go on once the
// file "go" exists.
Task<> stall(Rank& rank) {
  const auto world = co_await Communicator::world(rank);
  const auto block = [] {
    while (!std::filesystem::exists("go")) std::this_thread::sleep_for(2ms);
  };
  co_await world.barrier();
  const auto sleeper = rank.spawn<Sleeper>(ActorOptions{.name = "sleeper"});
  if (rank.id() == 2) co_await rank.sleep(100ms);  // Lets the barrier's last frames leave.
  say_ready();
  if (rank.id() == 2) block();
  if (rank.id() == 1 || rank.size() == 1)
    co_await when_any(sleeper.ask(Nap{forever}), offload(block));
  co_await world.barrier();
}

// Two tasks of one name, whose spans overlap and do not nest.
Task<> overlap(Rank& rank) {
  const auto open_span = [&](const char* name, Duration length) -> Task<> {
    const detail::Span span(detail::Loop::current().engine().tracer.get(), [=] { return name; });
    co_await rank.sleep(length);
  };
  background(open_span("short", 1ms), "twin");
  background(open_span("long", 1s), "twin");
  co_await rank.sleep(2s);
}

Task<> lose_trace(Rank& rank) {
  std::filesystem::remove_all("traces");
  co_await crowd(rank);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "simulated" || mode == "overlap") {
    try {
      simulate({.ranks = 3}, mode == "overlap" ? overlap : work);
      return 0;
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
      return 1;
    }
  }
  if (mode == "own-handler") {
    std::signal(SIGQUIT, [](int /*signal*/) { _exit(7); });
    return run(stall);
  }
  // A test that a script runs in the background inherits an ignored SIGQUIT.
  if (std::getenv("RONDO_RANK") == nullptr) std::signal(SIGQUIT, SIG_DFL);
  if (mode == "threads") {
    const std::vector<Options> job = local_job(2);
    const std::jthread other([&] { run(stall, job[1]); });
    return run(stall, job[0]);
  }
  if (mode == "crowd") return run(crowd);
  if (mode == "complain") return run(complain);
  if (mode == "lose-trace") return run(lose_trace);
  return run(mode == "stall" ? stall : work);
}
