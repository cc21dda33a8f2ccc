// scenario NAME [ARGUMENT]: one rank of a job that a test then does something to.
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <string>

namespace {

using namespace std::chrono_literals;
using rondo::Communicator;
using rondo::Rank;
using rondo::Task;

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

void report(const std::string& what, const rondo::Result<>& result) {
  say(what + (result ? " works"
                     : " blames " + rondo::detail::name_ranks(result.error().ranks()) + ": " +
                           result.error().what()));
}

struct Tally {
  std::size_t bytes = 0;
  void handle(const std::vector<char>& chunk) { bytes += chunk.size(); }
  std::size_t handle(rondo::Unit) const { return bytes; }
  void handle(int, rondo::Reply<> reply) { unanswered.push_back(std::move(reply)); }
  void on_stop() const { say("took " + std::to_string(bytes)); }
  std::vector<rondo::Reply<>> unanswered;
};

Task<> sum(Communicator world, std::size_t count) {
  std::vector<int> ones(count, 1);
  co_await world.allreduce(ones);
  if (std::ranges::count(ones, world.size()) != std::ssize(ones))
    throw std::runtime_error("wrong sum");
}

Task<> sum_for_ever(Communicator world) {
  for (std::size_t turn = 0;; ++turn) co_await sum(world, turn % 3 == 0 ? 300'000 : turn % 1000);
}

/// Links every pair of ranks, and says where the ranks sit.
Task<> meet_everyone(Rank& rank, Communicator world, std::size_t count) {
  co_await rank.lookup_group<Tally>("tally");
  co_await sum(world, count);
  std::string nodes = "nodes";
  for (const int node : world.topology().node_of) nodes += ' ' + std::to_string(node);
  say(nodes);
}

Task<> until_lost(Rank& rank, Communicator world, int victim) {
  const auto tally = co_await rank.lookup<Tally>(victim, "tally");
  co_await world.barrier();
  say("ready");
  const auto [collective, asked] =
      co_await when_all(attempt(sum_for_ever(world)), attempt(tally.ask(0)));
  report("pending collective", collective);
  report("pending ask", asked);
  report("later collective", co_await attempt(world.barrier()));
  report("later tell", co_await attempt(tally.tell<std::vector<char>>()));
}

/// Rank 0 sends far more than the sockets hold while rank 1 is away from its loop.
Task<> flood_the_busy(Rank& rank, Communicator world, unsigned seconds) {
  const auto tally = co_await rank.lookup<Tally>(1, "tally");
  co_await world.barrier();
  if (rank.id() == 1) {
    ::sleep(seconds);
    const auto never = co_await attempt(rank.lookup<Tally>(0, "never"));
    say(never.error().what());
  }
  for (int i = 0; rank.id() == 0 && i < 64; ++i)
    co_await tally.tell<std::vector<char>>(1'000'000U, 'x');
}

/// Rank 1 stops itself, and rank 0 then gives up on telling it that many bytes, and returns.
Task<> end_unread(Rank& rank, Communicator world, std::size_t bytes) {
  const auto tally = co_await rank.lookup<Tally>(1, "tally");
  std::vector<int> process{::getpid()};
  co_await world.broadcast(process, 1);
  co_await world.barrier();
  say("ready");
  if (rank.id() == 1) ::raise(SIGSTOP);
  for (std::string id, name, state; state != "T"; co_await rank.sleep(1ms)) {
    std::ifstream("/proc/" + std::to_string(process[0]) + "/stat") >> id >> name >> state;
  }
  static_cast<void>(co_await attempt(timeout(100ms, tally.tell<std::vector<char>>(bytes, 'x'))));
}

/// Has the text travel in each way there is, the last being the cause of a failure.
Task<> spread(Rank& rank, Communicator world, const std::string& text) {
  const auto tally = co_await rank.lookup<Tally>(1 - rank.id(), "tally");
  for (const int copies : {1, 100'000}) {
    std::string values;
    for (int i = 0; i < copies; ++i) values += text;
    co_await tally.tell<std::vector<char>>(values.begin(), values.end());
    co_await world.broadcast(values, 0);
    if (rank.id() == 0) co_await world.receive(values, 1);
    if (rank.id() == 1) co_await world.send(values, 0);
  }
  co_await world.barrier();
  if (rank.id() == 1) throw std::runtime_error(text);
  report("barrier", co_await attempt(world.barrier()));
}

/// Each turn has another result, so that an old one would be noticed.
Task<> count_up(Communicator world, std::size_t count) {
  for (int turn = 0; turn < 300; ++turn) {
    std::vector<int> values(count, turn);
    co_await world.allreduce(values);
    if (std::ranges::count(values, turn * world.size()) != std::ssize(values)) say("wrong sum");
  }
}

Task<> app(Rank& rank, const std::string& name, const std::string& argument) {
  rank.spawn<Tally>(rondo::ActorOptions{.name = "tally"});
  const Communicator world = co_await Communicator::world(rank);
  if (name == "sum") {
    co_await meet_everyone(rank, world, argument.empty() ? 100'000 : std::stoul(argument));
  } else if (name == "until-lost") {
    co_await until_lost(rank, world, std::stoi(argument));
  } else if (name == "spread") {
    co_await spread(rank, world, argument);
  } else if (name == "count") {
    co_await count_up(world, std::stoul(argument));
  } else if (name == "busy") {
    co_await world.barrier();
    say("ready");
    co_await sum_for_ever(world);
  } else if (name == "unread") {
    co_await end_unread(rank, world, std::stoul(argument));
  } else if (name == "flood") {
    co_await flood_the_busy(rank, world, std::stoul(argument));
  } else if (name == "hold") {  // Until the file exists.
    say("ready");
    while (::access(argument.c_str(), F_OK) != 0) co_await rank.sleep(5ms);
    co_await meet_everyone(rank, world, 1000);
  } else if (name == "late") {
    co_await world.barrier();
    if (rank.id() == std::stoi(argument)) ::raise(SIGSTOP);
    report("barrier", co_await attempt(world.barrier()));
  } else if (name == "leave") {
    if (rank.id() != std::stoi(argument)) report("barrier", co_await attempt(world.barrier()));
  } else {
    throw std::invalid_argument("no such scenario");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  const std::string argument = argc > 2 ? argv[2] : "";
  return rondo::run([&](Rank& rank) { return app(rank, name, argument); });
}
