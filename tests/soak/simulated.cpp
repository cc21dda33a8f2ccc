#include <rondo/runtime/simulate.hpp>
#include <rondo/runtime/task/loop.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "soak/dice.hpp"
#include "soak/soak.hpp"
#include "soak/usage.hpp"
#include "soak/workload.hpp"

namespace rondo::soak {
namespace {

using namespace std::chrono_literals;

/// One simulated job, all of which is drawn from its seed.
class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : dice_(~seed), options_{.seed = seed} {
    draw_layout();
    for (int left = dice_.below(4); left > 0; --left) draw_fault();
  }

  void run() {
    const Workload workload{
        .seed = options_.seed,
        .most_elements = dice_.one_in(16) ? 4000 : 400,
        .small_chunk_bytes = 64 << dice_.below(3),
        .mishap_odds = dice_.one_in(2) ? 5 : 0,
        .may_dawdle = true,
        .longest_cancelled_call = span_ / 4,
        .needs_majority = harm.cut_off != 0 || dice_.one_in(2),
        .wants_more = [this](std::int64_t rounds, int /*survivors*/) { return rounds < rounds_; },
        .note =
            [this](Entry entry) {
              // A rank that has crashed still unwinds, and sees what no real one would.
              if (detail::Loop::current().abandoned()) return;
              times_.push_back(this_rank().now());
              journal.push_back(std::move(entry));
            }};
    report_ = simulate(options_, [&](Rank& rank) { return workload.run(rank); });
    harm.killed = set_of(report_.crashed);
    judge(journal, options_.ranks, harm);
  }

  bool went_as(const Simulation& other) const {
    const auto trace = [](const Simulation& run) {
      const SimReport& report = run.report_;
      return std::tie(run.journal, run.times_, report.time, report.frames, report.bytes,
                      report.steps, report.crashed);
    };
    return trace(*this) == trace(other);
  }

  std::string story() const {
    constexpr std::array kFaults{"crash", "crash", "crash", "pause", "cut", "slow"};
    std::string text = fmt::format("{} ranks, on nodes", options_.ranks);
    for (const int node : options_.nodes) text += fmt::format(" {}", node);
    for (const Fault& fault : options_.faults) {
      text += fmt::format("\n{} {} {} at {} ns for {} ns", kFaults.at(static_cast<int>(fault.kind)),
                          fault.rank, fault.other, fault.at.count(), fault.length.count());
    }
    for (std::size_t i = 0; i < journal.size(); ++i) {
      text += fmt::format("\n{:>12} ns  {}", times_[i].count(), journal[i].line());
    }
    return text;
  }

  Journal journal;
  Harm harm;

 private:
  void draw_layout() {
    options_.ranks = dice_.one_in(500) ? 12 + dice_.below(25) : 2 + dice_.spread(8, 2);
    const int nodes = dice_.one_in(3) ? 1 : 1 + dice_.below(options_.ranks);
    const bool is_scattered = dice_.one_in(2);
    for (int rank = 0; rank < options_.ranks; ++rank) {
      options_.nodes.push_back(is_scattered ? dice_.below(nodes) : rank * nodes / options_.ranks);
    }
    options_.host_timeout = std::array<Duration, 3>{100us, 50ms, 30s}[dice_.below(3)];
    options_.step_limit = 5'000'000;
    rounds_ = 2 + dice_.below(6);
    span_ = rounds_ * (nodes == 1 ? 100us : 2ms);
  }

  void draw_fault() {
    const int rank = dice_.below(options_.ranks);
    const int other = (rank + 1 + dice_.below(options_.ranks - 1)) % options_.ranks;
    const Duration at(dice_.spread(static_cast<int>(span_.count()), 5));
    const Duration length = 1us * dice_.spread(4'000'000, 20);
    std::vector<Fault>& faults = options_.faults;
    const int kind = dice_.below(10);
    harm.delayed |= kind >= 4;
    if (kind < 3) faults.push_back(Fault::crash_at_random_step(rank, 50 * rounds_));
    if (kind == 3) faults.push_back(Fault::crash(rank, at));
    if (kind == 4) faults.push_back(Fault::pause(rank, at, length));
    if (kind == 5) faults.push_back(Fault::slow(rank, other, 2 + dice_.below(200), at, length));
    if (kind == 6) faults.push_back(Fault::cut(rank, other, at, length % options_.host_timeout));
    if (kind == 7) cut(rank, other, at);
    if (kind < 8) return;
    // The nodes fall into two sides, one of which has `rank`.
    const Ranks side = (kind == 8 ? dice_.bits() : 0) | only(options_.nodes[rank]);
    const auto is_inside = [&](int one) { return (side & only(options_.nodes[one])) != 0; };
    for (int near = 0; near < options_.ranks; ++near) {
      for (int far = 0; far < options_.ranks; ++far) {
        if (is_inside(near) && !is_inside(far)) cut(near, far, at);
      }
    }
  }

  void cut(int rank, int other, Duration at) {
    if (options_.nodes[rank] == options_.nodes[other]) return;
    options_.faults.push_back(Fault::cut(rank, other, at));
    harm.cut_off |= only(rank) | only(other);
  }

  Dice dice_;
  SimOptions options_;
  int rounds_ = 0;
  Duration span_{};  // About how long the job takes.
  std::vector<Duration> times_;
  SimReport report_;
};

/// Made before each seed, so that a signal handler can print it.
std::string replay_line;

void say_replay_line(int /*signal*/) {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, replay_line.data(), replay_line.size());
}

}  // namespace

bool soak_simulated(const Settings& settings) {
  constexpr int kReplayEvery = 50;
  constexpr int kMostFailures = 20;
  struct sigaction last_words{};
  last_words.sa_handler = say_replay_line;
  last_words.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE})
    sigaction(signal, &last_words, nullptr);

  const bool is_replay = std::getenv("RONDO_SEED") != nullptr;
  Totals totals;
  Gauge gauge;
  int replays = 0;
  int failures = 0;
  explore(settings.seeds, [&](std::uint64_t number) {
    if (failures == kMostFailures) return;
    const std::uint64_t seed = is_replay ? number : settings.first_seed + number;
    replay_line = fmt::format("soak: to replay it: RONDO_SEED={} ./x soak simulated\n", seed);
    gauge.sample(static_cast<double>(number) / static_cast<double>(settings.seeds));
    Simulation simulation(seed);
    try {
      simulation.run();
      if (is_replay || seed % kReplayEvery == 0) {
        Simulation again(seed);
        again.run();
        if (!again.went_as(simulation)) throw std::logic_error("it went otherwise the second time");
        ++replays;
      }
    } catch (const std::exception& error) {
      fmt::print(stderr, "soak: seed {} fails: {}\n{}", seed, error.what(), replay_line);
      ++failures;
    }
    if (is_replay) fmt::print("{}\n", simulation.story());
    totals.add(simulation.journal, simulation.harm);
  });
  fmt::print("simulated: {} seeds, {} replayed, {} failed\n  {}\n  {}\n", totals.jobs, replays,
             failures, totals.describe(), gauge.describe());
  // Fewer do not warm the process up.
  if (totals.jobs >= 1000) gauge.check();
  return failures == 0;
}

}  // namespace rondo::soak
