#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <functional>
#include <vector>

namespace rondo {

/// Something that goes wrong in a simulation. The functions below make them.
struct Fault {
  enum class Kind : std::uint8_t {
    crash,
    crash_at_step,
    crash_at_random_step,
    pause,
    cut,
    slow,
    join
  };

  /// Kills a rank: it sends nothing more, not even a goodbye. Its destructors run, but not its
  /// hooks.
  static Fault crash(int rank, Duration at) { return {Kind::crash, rank, rank, at}; }
  /// The same, before the rank's step of that number. `SimReport::steps` says how many it takes.
  static Fault crash_at_step(int rank, std::uint64_t step) {
    return {.kind = Kind::crash_at_step, .rank = rank, .other = rank, .step = step};
  }
  /// The same at one of its first `steps` steps, which the seed picks.
  static Fault crash_at_random_step(int rank, std::uint64_t steps) {
    return {.kind = Kind::crash_at_random_step, .rank = rank, .other = rank, .step = steps};
  }
  /// Stops a rank for a while, as SIGSTOP or a long computation would. It is late, not dead.
  static Fault pause(int rank, Duration at, Duration length) {
    return {Kind::pause, rank, rank, at, length};
  }
  /// Holds up all traffic between two ranks. If that lasts for `SimOptions::host_timeout`, each
  /// takes the other for dead.
  static Fault cut(int rank, int other, Duration at, Duration length = forever) {
    return {Kind::cut, rank, other, at, length};
  }
  /// Makes traffic between two ranks take `factor` times as long.
  static Fault slow(int rank, int other, double factor, Duration at = {},
                    Duration length = forever) {
    return {Kind::slow, rank, other, at, length, factor};
  }
  /// Starts a newcomer on that node, which runs the same program once it is admitted. Other faults
  /// and the report count newcomers on from `SimOptions::ranks`, in the order of their `join`s in
  /// the list. One that the job has not admitted when it ends is dropped.
  static Fault join(Duration at, int node = 0) {
    return {.kind = Kind::join, .at = at, .node = node};
  }

  // The arguments of the function that made it. `other` is `rank` where only one is named.
  Kind kind = Kind::crash;
  int rank = 0;
  int other = 0;
  Duration at{};
  Duration length = forever;
  double factor = 1;
  std::uint64_t step = 0;
  int node = 0;
};

/// How long a simulated frame takes: the latency, and its size over the bandwidth.
struct LinkModel {
  Duration latency{};
  double bytes_per_second = 0;
};

/// The job that is simulated, and its faults.
struct SimOptions {
  int ranks = 1;
  /// Fixes every choice and delay.
  std::uint64_t seed = 0;
  /// Each rank's node, as for `--nodes`. Empty puts them all on one.
  std::vector<int> nodes{};
  std::vector<Fault> faults{};
  /// Within a node each link has this bandwidth. Between nodes, all that leaves a node shares it.
  LinkModel within_node{std::chrono::nanoseconds(200), 10e9};
  LinkModel between_nodes{std::chrono::microseconds(10), 1.25e9};
  /// Adds random delays, some of them long, to shake out races. Turn it off to predict times.
  bool jitter = true;
  /// As in `Options`, but virtual.
  Duration timeout = std::chrono::minutes(30);
  Duration host_timeout = std::chrono::seconds(30);
  /// Fails a job that is busy for ever, such as one stuck beside a periodic timer.
  std::uint64_t step_limit = 200'000'000;
};

/// What a simulated job that succeeded has cost.
struct SimReport {
  std::uint64_t seed = 0;
  Duration time{};  ///< When the last rank ended.
  /// The frames of actors, collectives and messages between ranks, and their payloads' bytes.
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  std::uint64_t bytes_between_nodes = 0;
  std::vector<std::uint64_t> steps;  ///< For each rank, and then each newcomer.
  std::vector<int> crashed;          ///< The ranks whose crash came before their end.
};

/// Runs `app` on every rank of a job, all on this thread and in virtual time. The same program and
/// options give the same run, provided that time, randomness and I/O reach it only through its
/// `Rank`.
///
/// Throws the first failure of a rank that did not crash, with the RONDO_SEED that replays it. A
/// job that can go no further throws `Code::deadlock` at once, saying which task on which rank
/// waits for what.
///
/// Outside `explore`, the setting has the form RONDO_SEED=7@2, which gives the seed 7 to the second
/// such call of the process. RONDO_TIMEOUT and RONDO_HOST_TIMEOUT are not read.
SimReport simulate(const SimOptions& options, const App& app);

/// Calls `trial` with each seed from 0 to `seeds - 1`, or with RONDO_SEED alone if that is set. If
/// one throws, prints that seed to stderr and lets the exception through, so it works in any test
/// framework. A trial makes fresh state, calls `simulate`, and checks the outcome. If trials plan
/// crashes and every one comes too late to happen, it prints a warning.
void explore(std::uint64_t seeds, const std::function<void(std::uint64_t seed)>& trial);
/// The same for a program that checks itself. Seeds count from `options.seed`.
void explore(std::uint64_t seeds, const SimOptions& options, const App& app);

}  // namespace rondo
