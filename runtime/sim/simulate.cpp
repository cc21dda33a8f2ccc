#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/sim/world.hpp>
#include <rondo/runtime/simulate.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>

namespace rondo {
namespace {

/// What RONDO_SEED asks for. A bare seed is for `explore`. SEED@N is for the process's N-th
/// `simulate` outside any `explore`. So nothing that led up to a failure is changed by its replay.
struct Replay {
  std::uint64_t seed = 0;
  std::uint64_t lone_run = 0;
};

std::optional<Replay> replay() {
  const std::optional<std::string> text = detail::env_text("RONDO_SEED");
  if (!text) return std::nullopt;
  Replay wanted;
  const char* const end = text->data() + text->size();
  std::from_chars_result read = std::from_chars(text->data(), end, wanted.seed);
  if (read.ec == std::errc() && read.ptr != end && *read.ptr == '@') {
    read = std::from_chars(read.ptr + 1, end, wanted.lone_run);
  }
  if (read.ec == std::errc() && read.ptr == end) return wanted;
  throw Error(
      Code::invalid_argument,
      fmt::format("RONDO_SEED is \"{}\", but should be a whole number below 2^64, or what a "
                  "failed simulation has printed",
                  *text));
}

/// The seed of the outermost trial that this thread is in.
thread_local std::optional<std::uint64_t> trial_seed;

void check(const SimOptions& options) {
  const auto require = [](bool holds, const std::string& otherwise) {
    if (!holds) throw Error(Code::invalid_argument, "cannot simulate: " + otherwise);
  };
  require(options.ranks >= 1, "a job needs at least one rank");
  require(options.nodes.empty() || std::ssize(options.nodes) == options.ranks,
          fmt::format("there are {} ranks, but nodes for {}", options.ranks, options.nodes.size()));
  for (const LinkModel& model : {options.within_node, options.between_nodes}) {
    require(model.latency >= Duration() && model.bytes_per_second >= 1,
            "a link needs a latency of 0 or more, and a bandwidth");
  }
  const auto ranks =
      options.ranks + std::ranges::count(options.faults, Fault::Kind::join, &Fault::kind);
  for (const Fault& fault : options.faults) {
    for (const int rank : {fault.rank, fault.other}) {
      require(rank >= 0 && rank < ranks,
              fmt::format("a fault names rank {} in a job of {}", rank, ranks));
    }
    const bool on_link = fault.kind == Fault::Kind::cut || fault.kind == Fault::Kind::slow;
    require(!on_link || fault.rank != fault.other, "a rank has no link to itself");
    require(fault.at >= Duration() && fault.length >= Duration() && fault.factor > 0,
            "a fault's time, length and factor cannot be negative");
  }
}

/// Of this thread's simulations, those that planned a crash and those in which one happened.
struct CrashCount {
  std::uint64_t planned = 0;
  std::uint64_t happened = 0;
};
thread_local CrashCount crash_count;

bool is_crash(const Fault& fault) { return fault.kind <= Fault::Kind::crash_at_random_step; }

void try_seeds(std::uint64_t first, std::uint64_t count,
               const std::function<void(std::uint64_t)>& trial) {
  if (trial_seed) {  // It is part of a trial of another exploration, and replays with that.
    for (std::uint64_t seed = first; seed - first < count; ++seed) trial(seed);
    return;
  }
  if (const std::optional<Replay> only = replay(); only && only->lone_run == 0) {
    first = only->seed;
    count = 1;
  }
  const CrashCount before = crash_count;
  for (std::uint64_t seed = first; seed - first < count; ++seed) {
    trial_seed = seed;
    try {
      trial(seed);
    } catch (...) {
      trial_seed.reset();
      std::fputs(fmt::format("rondo: seed {0} fails; RONDO_SEED={0} replays it\n", seed).c_str(),
                 stderr);
      throw;
    }
    trial_seed.reset();
  }
  if (crash_count.planned > before.planned && crash_count.happened == before.happened) {
    std::fputs(
        "rondo: warning: in every seed, ranks ended before their crashes were due; try "
        "Fault::crash_at_random_step\n",
        stderr);
  }
}

}  // namespace

SimReport simulate(const SimOptions& options, const App& app) {
  check(options);
  SimOptions seeded = options;
  static std::atomic<std::uint64_t> lone_runs = 0;
  const std::uint64_t lone_run = trial_seed ? 0 : ++lone_runs;
  if (const std::optional<Replay> wanted = replay();
      wanted && !trial_seed && wanted->lone_run == lone_run) {
    seeded.seed = wanted->seed;
  }
  detail::log(LogLevel::info, [&] { return fmt::format("simulating seed {}", seeded.seed); });
  detail::World world(seeded);
  SimReport report;
  try {
    report = world.run(app);
  } catch (const Error& error) {
    const std::string setting =
        trial_seed ? fmt::format("{}", *trial_seed) : fmt::format("{}@{}", seeded.seed, lone_run);
    throw Error(error.code(),
                fmt::format("{}\n(simulated; RONDO_SEED={} replays it)", error.what(), setting),
                error.ranks(), error.operation());
  }
  crash_count.planned += std::ranges::any_of(options.faults, is_crash) ? 1 : 0;
  crash_count.happened += report.crashed.empty() ? 0 : 1;
  return report;
}

void explore(std::uint64_t seeds, const std::function<void(std::uint64_t)>& trial) {
  try_seeds(0, seeds, trial);
}

void explore(std::uint64_t seeds, const SimOptions& options, const App& app) {
  SimOptions each = options;
  try_seeds(options.seed, seeds, [&](std::uint64_t seed) {
    each.seed = seed;
    simulate(each, app);
  });
}

}  // namespace rondo
