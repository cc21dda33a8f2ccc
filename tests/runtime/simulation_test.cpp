#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/runtime.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"
#include "support/stderr.hpp"

namespace rondo::test {
namespace {

using namespace std::chrono_literals;

struct Echo {
  std::size_t handle(const std::vector<char>& bytes) const { return bytes.size(); }
  int handle(int value) const { return value; }
};

/// Keeps a rank, and so its actors, until rank 0 has ended.
Task<> serve(Rank& rank) { static_cast<void>(co_await attempt(rank.lookup<Echo>(0, "never"))); }

class ReplayedSeed {
 public:
  explicit ReplayedSeed(const std::string& seed) { ::setenv("RONDO_SEED", seed.c_str(), 1); }
  ReplayedSeed(const ReplayedSeed&) = delete;
  ~ReplayedSeed() { ::unsetenv("RONDO_SEED"); }
};

std::vector<std::int64_t> history(std::uint64_t seed) {
  std::vector<std::int64_t> events;
  const SimOptions options{.ranks = 5, .seed = seed, .nodes = {0, 0, 1, 1, 2}};
  const SimReport report = simulate(options, [&](Rank& rank) -> Task<> {
    const Communicator world = co_await Communicator::world(rank);
    const ActorGroup<Echo> echoes = co_await rank.spawn_group<Echo>();
    for (int i = 0; i < 5; ++i) {
      co_await rank.sleep(rank.random() % 1000 * 1ns);
      co_await when_all(echoes.ask(i), offload([&] { events.push_back(-rank.id()); }),
                        world.barrier());
      events.push_back(rank.now().count() * 8 + rank.id());
    }
    co_await world.barrier();
  });
  events.push_back(static_cast<std::int64_t>(report.frames));
  return events;
}

TEST_CASE("one seed gives one history, to the nanosecond, and other seeds give others") {
  std::set<std::vector<std::int64_t>> histories;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CHECK((history(seed) == history(seed)));
    histories.insert(history(seed));
  }
  CHECK(histories.size() == 10);
}

/// What an error says to set.
std::string replay_of(const Error& error) {
  const std::string text = error.what();
  const std::size_t start = text.rfind("RONDO_SEED=") + std::string_view("RONDO_SEED=").size();
  return text.substr(start, text.find(' ', start) - start);
}

Task<> fail_at_random(Rank& rank) {
  co_await yield();
  if (const auto bits = rank.random(); bits % 8 == 0)
    throw std::runtime_error(std::to_string(bits));
}

TEST_CASE("a printed seed replays, whatever ran before the trial or runs inside it") {
  const auto explore_after_a_calm_run = [] {
    const std::vector<std::int64_t> calm = history(1);
    explore(100, [&](std::uint64_t seed) {
      const auto steps = static_cast<std::uint64_t>(calm.back() + history(2).back());
      explore(1, {.seed = 1000 * seed + steps}, fail_at_random);
    });
  };
  const Error found = error_of(explore_after_a_calm_run);
  const ReplayedSeed replay(replay_of(found));
  CHECK(std::string(error_of(explore_after_a_calm_run).what()) == found.what());
}

TEST_CASE("so does that of a lone simulation, which leaves the others their own seeds") {
  const auto failure_from = [](std::uint64_t seed) {
    return error_of([&] {
      for (;; ++seed) simulate({.seed = seed}, fail_at_random);
    });
  };
  const std::vector<std::int64_t> third = history(3);
  const Error found = failure_from(1000);
  const std::string setting = replay_of(found);
  const std::size_t at = setting.find('@');
  // In a new process the count would start again. Here the run after next is meant.
  const ReplayedSeed replay(setting.substr(0, at + 1) +
                            std::to_string(std::stoul(setting.substr(at + 1)) + 2));
  CHECK((history(3) == third));
  CHECK(lines_of(failure_from(0).what()).front() == lines_of(found.what()).front());
}

TEST_CASE("tracing does not change a simulated run") {
  const std::vector<std::int64_t> plain = history(4);
  const TemporaryFolder folder;
  ::setenv("RONDO_TRACE", (folder / "trace.json").c_str(), 1);
  const std::vector<std::int64_t> traced = history(4);
  ::unsetenv("RONDO_TRACE");
  CHECK((traced == plain));
  CHECK_THAT(read_file(folder / "trace.json"), contains("barrier"));
}

TEST_CASE("links take the time that their latency and bandwidth say") {
  const auto round_trip = [](const std::vector<int>& nodes, const std::vector<Fault>& faults,
                             unsigned bytes) {
    Duration taken{};
    const SimOptions options{.ranks = 2,
                             .nodes = nodes,
                             .faults = faults,
                             .within_node = {1ms, 1e9},
                             .between_nodes = {10ms, 1e6},
                             .jitter = false};
    const SimReport report = simulate(options, [&](Rank& rank) -> Task<> {
      if (rank.id() != 0) co_return co_await serve(rank);
      const ActorRef<Echo> echo = co_await rank.spawn_on<Echo>(1);
      const Duration start = rank.now();
      co_await echo.ask<std::vector<char>>(bytes);
      taken = rank.now() - start;
    });
    CHECK(report.bytes >= bytes);
    CHECK(report.bytes < bytes + 1000);
    CHECK(report.bytes_between_nodes == (nodes[0] == nodes[1] ? 0 : report.bytes));
    CHECK(report.time > taken);
    return taken / 1ms;
  };
  CHECK(round_trip({0, 0}, {}, 0) == 2);
  CHECK(round_trip({0, 1}, {}, 0) == 20);
  CHECK(round_trip({0, 1}, {}, 100'000) == 120);
  CHECK(round_trip({0, 0}, {Fault::slow(1, 0, 50)}, 0) == 100);
}

/// When rank 0's ask of rank 1, made at 10 s, returns, and with what error.
std::pair<std::int64_t, std::string> ask_under(const Fault& fault) {
  std::pair<std::int64_t, std::string> outcome;
  simulate({.ranks = 2, .faults = {fault}}, [&](Rank& rank) -> Task<> {
    if (rank.id() != 0) co_return co_await serve(rank);
    const ActorRef<Echo> echo = co_await rank.spawn_on<Echo>(1);
    co_await rank.sleep(10s);
    const Result<int> answer = co_await attempt(echo.ask(1));
    outcome = {rank.now() / 1s, answer ? "" : answer.error().what()};
  });
  return outcome;
}

TEST_CASE("a pause or a short cut delays, and a crash or a long cut loses the rank") {
  using Outcome = std::pair<std::int64_t, std::string>;
  CHECK(ask_under(Fault::pause(1, 5s, 1h)) == Outcome{3605, ""});
  CHECK(ask_under(Fault::cut(0, 1, 5s, 20s)) == Outcome{25, ""});
  CHECK(ask_under(Fault::cut(0, 1, 5s)) ==
        Outcome{35, "rank 1 is lost: it has been silent for 30 s"});
  CHECK(ask_under(Fault::crash(1, 5s)) ==
        Outcome{10, "rank 1 died: its connection ended without a goodbye"});
}

TEST_CASE("a crash at a random step comes at many steps, runs destructors, and skips hooks") {
  struct Tidy {
    std::shared_ptr<int> stops;
    void on_stop() const { ++*stops; }
  };
  const auto stops = std::make_shared<int>(0);
  std::set<int> reached;
  explore(40, [&](std::uint64_t seed) {
    int turns = 0;
    const SimOptions options{.seed = seed, .faults = {Fault::crash_at_random_step(0, 50)}};
    const SimReport report = simulate(options, [&](Rank& rank) -> Task<> {
      rank.spawn<Tidy>(stops);
      for (;; ++turns) co_await shield(offload([] {}));
    });
    CHECK(report.crashed == std::vector{0});
    reached.insert(turns);
  });
  CHECK(reached.size() > 5);
  CHECK(*stops == 0);
  CHECK(stops.use_count() == 1);
}

TEST_CASE("a job that is busy for ever ends at the step limit, and wrong options are refused") {
  const Error error = error_of([] {
    simulate({.step_limit = 1000}, [](Rank& rank) -> Task<> {
      for (;;) co_await rank.sleep(1s);
    });
  });
  CHECK(error.code() == Code::timeout);
  CHECK_THAT(error.what(), contains("still running after 1000 steps") && contains("rank 0  app"));

  const auto refusal = [](const SimOptions& options) {
    return std::string(error_of([&] { simulate(options, serve); }).what());
  };
  CHECK_THAT(refusal({.ranks = 0}), contains("at least one rank"));
  CHECK_THAT(refusal({.ranks = 2, .nodes = {0}}), contains("2 ranks, but nodes for 1"));
  CHECK_THAT(refusal({.faults = {Fault::crash(1, 0s)}}), contains("names rank 1 in a job of 1"));
  const ReplayedSeed replay("seven");
  CHECK_THAT(refusal({}), contains("RONDO_SEED is \"seven\""));
}

/// Checks that `explore` finds a seed that fails, that others do not, and that this one fails again
/// in the same way. Gives that failure.
Error found_and_replayed(int ranks, const App& app) {
  std::uint64_t last = 0;
  const auto trial = [&](std::uint64_t seed) {
    simulate({.ranks = ranks, .seed = last = seed}, app);
  };
  Error found = error_of([&] { explore(500, trial); });
  CHECK_THAT(found.what(), contains("RONDO_SEED=" + std::to_string(last) + ' '));
  int passing = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    try {
      simulate({.ranks = ranks, .seed = seed}, app);
      ++passing;
    } catch (const Error&) {
    }
  }
  CHECK(passing > 0);
  const ReplayedSeed replay(std::to_string(last));
  CHECK(std::string(error_of([&] { explore(500, trial); }).what()) == found.what());
  return found;
}

std::string unqualified(const Error& error) {
  constexpr std::string_view kPrefix = "rondo::test::";
  std::string text = error.what();
  for (auto at = text.find(kPrefix); at != std::string::npos; at = text.find(kPrefix))
    text.erase(at, kPrefix.size());
  return text;
}

struct Wait {};
struct Open {};
/// The bug: it forgets that it was opened, so a waiter who comes afterwards waits for ever.
struct Gate {
  std::vector<Reply<>> waiting;
  void handle(Wait, Reply<> reply) { waiting.push_back(std::move(reply)); }
  void handle(Open) {
    for (Reply<>& reply : waiting) reply.send();
  }
};

TEST_CASE("explore finds a lost wake-up") {
  const Error error = found_and_replayed(3, [](Rank& rank) -> Task<> {
    if (rank.id() == 0) rank.spawn<Gate>(ActorOptions{.name = "gate"});
    const Communicator world = co_await Communicator::world(rank);
    const ActorRef<Gate> gate = co_await rank.lookup<Gate>(0, "gate");
    if (rank.id() == 1) co_await gate.ask(Wait{});
    if (rank.id() == 2) co_await rank.sleep(20us);  // "Surely long enough."
    if (rank.id() == 2) co_await gate.tell(Open{});
    co_await world.barrier();
  });
  CHECK(error.code() == Code::deadlock);
  CHECK_THAT(unqualified(error), contains("rank 1  app waits for Gate on rank 0 to answer Wait") &&
                                     contains("rank 2  app waits for rank 1 in collective 0"));
}

struct Clerk;
struct Borrow {
  ActorRef<Clerk> from;
};
struct Lend {};
/// The bug: two that borrow from each other at once are both too busy to lend.
struct Clerk {
  void handle(Lend) {}
  Task<> handle(Borrow borrow) { co_await borrow.from.ask(Lend{}); }
};

TEST_CASE("explore finds a cycle of asks") {
  const Error error = found_and_replayed(2, [](Rank& rank) -> Task<> {
    const ActorRef<Clerk> own = rank.spawn<Clerk>(ActorOptions{.name = "clerk"});
    const Communicator world = co_await Communicator::world(rank);
    const ActorRef<Clerk> other = co_await rank.lookup<Clerk>(1 - rank.id(), "clerk");
    co_await rank.sleep(rank.id() * 5us);
    co_await own.ask(Borrow{other});
    co_await world.barrier();
  });
  CHECK(error.code() == Code::deadlock);
  CHECK_THAT(unqualified(error),
             contains("rank 0  Clerk \"clerk\" waits for Clerk on rank 1 to answer Lend") &&
                 contains("rank 1  Clerk \"clerk\" waits for Clerk on rank 0 to answer Lend"));
}

struct Chunk {
  int round;
  int value;
};
/// Two inboxes that a neighbour writes to, as in the ring allreduce.
struct Inboxes {
  std::array<int, 2>* slots;
  Channel<int>* arrivals;
  Task<> handle(Chunk chunk) {
    (*slots)[chunk.round % 2] = chunk.value;
    co_await arrivals->send(chunk.round);
  }
  Task<> handle(Unit) { co_await arrivals->send(0); }
};

Task<> pass_round_the_ring(Rank& rank, bool handshake) {
  std::array<int, 2> slots{};
  Channel<int> arrivals(16);
  Channel<int> credits(16);
  rank.spawn<Inboxes>(ActorOptions{.name = "chunks"}, &slots, &arrivals);
  rank.spawn<Inboxes>(ActorOptions{.name = "credits"}, nullptr, &credits);
  const Communicator world = co_await Communicator::world(rank);
  const int size = rank.size();
  const auto right = co_await rank.lookup<Inboxes>((rank.id() + 1) % size, "chunks");
  const auto left = co_await rank.lookup<Inboxes>((rank.id() + size - 1) % size, "credits");
  co_await world.barrier();

  int total = rank.id();
  int passing = rank.id();
  for (int round = 0; round < size - 1; ++round) {
    if (handshake && round >= 2) co_await credits.receive();
    co_await right.tell(Chunk{round, passing});
    co_await arrivals.receive();
    total += passing = slots[round % 2];
    if (handshake) co_await left.ask(Unit{});
  }
  co_await world.barrier();
  if (total != size * (size - 1) / 2) throw std::runtime_error("the sum is wrong");
}

TEST_CASE("explore finds that a ring without its handshake overwrites an inbox") {
  const Error error =
      found_and_replayed(5, [](Rank& rank) { return pass_round_the_ring(rank, false); });
  CHECK_THAT(error.what(), contains("the sum is wrong"));
  explore(200, {.ranks = 5}, [](Rank& rank) { return pass_round_the_ring(rank, true); });
}

TEST_CASE("a failure says at which step a rank crashed, though the error does not name it") {
  const Error error = error_of([] {
    simulate({.ranks = 2, .faults = {Fault::crash_at_step(1, 1)}}, [](Rank& rank) -> Task<> {
      co_await rank.sleep(1s);
      throw std::runtime_error("a write is lost");
    });
  });
  CHECK_THAT(error.what(), contains("a write is lost\n(rank 1 was made to crash at its step 1)"));
}

TEST_CASE("the log shows where each simulation begins") {
  set_log_sink(nullptr, LogLevel::info);
  const std::string output =
      stderr_of([] { explore(2, {.seed = 7}, [](Rank& rank) { return rank.sleep(1s); }); });
  set_log_sink(nullptr);
  CHECK_THAT(output, contains("info: simulating seed 7\n") && contains("simulating seed 8\n"));
}

TEST_CASE("the log has no negative times, though ranks connect before their programs begin") {
  std::vector<Duration> times;
  set_log_sink([&](const LogRecord& line) { times.push_back(line.time.value_or(1s)); },
               LogLevel::debug);
  simulate({.ranks = 3}, [](Rank& rank) { return rank.sleep(1s); });
  set_log_sink(nullptr);
  CHECK(std::ranges::min(times) == 0s);
}

TEST_CASE("exploring warns of a crash that never happens") {
  const auto output_with = [](Fault crash) {
    return stderr_of([&] {
      explore(3, {.ranks = 2, .faults = {crash}}, [](Rank& rank) { return rank.sleep(1s); });
    });
  };
  CHECK_THAT(output_with(Fault::crash(1, 5s)), contains("ended before their crashes were due"));
  CHECK(output_with(Fault::crash(1, 5ms)).empty());
}

TEST_CASE("shrinking after a wrong call warns that it mends nothing") {
  const std::string output = stderr_of([] {
    simulate({.ranks = 2}, [](Rank& rank) -> Task<> {
      const Communicator world = co_await Communicator::world(rank);
      std::vector<int> values(rank.id() + 1);
      co_await error_of(world.allreduce(values));
      const Communicator fresh = co_await world.shrink();
      int count = rank.id() + 1;
      co_await fresh.allreduce(one(count));
      CHECK(count == 3);
    });
  });
  CHECK_THAT(output, contains("shrinking will not mend this: collective 0"));
}

}  // namespace
}  // namespace rondo::test
