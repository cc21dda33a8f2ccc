#pragma once
#include <rondo/runtime/base/limits.hpp>
#include <rondo/runtime/base/services.hpp>
#include <rondo/runtime/metrics.hpp>
#include <rondo/runtime/task/host.hpp>
#include <rondo/runtime/task/scope.hpp>
#include <rondo/runtime/task/stopwatch.hpp>
#include <rondo/runtime/task/trace.hpp>

namespace rondo {
class Rank;
}  // namespace rondo

namespace rondo::detail {

class Actors;
class Network;

/// What all parts of one rank share: its loop, and whether it has failed. A Lifecycle owns it.
class Engine {
 public:
  Engine(Host& host, int id, int size, const Limits& limits);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  /// The first failure that nobody handled.
  const std::exception_ptr& failure() const noexcept { return failure_; }
  std::optional<Error> failure_as_error() const;
  /// Ends the rank over a failure that nobody can handle.
  void fail(const std::exception_ptr& failure);
  void fail(const Error& failure) { fail(std::make_exception_ptr(failure)); }
  TaskSet::Report reporter() {
    return [this](const std::exception_ptr& failure) { fail(failure); };
  }
  /// For each `Code::rank_lost` that the rank hears of.
  void note_loss(const Error& loss);
  /// The job has gone on, so the losses so far do not explain a later failure.
  void outlive_losses() noexcept { noted_loss_ = false; }
  bool is_newcomer() const noexcept { return id < 0 || id >= size; }

  Host& host;
  // A newcomer learns these three as it is admitted, and until then has an id of -1.
  int id;
  int size;             ///< How many ranks the job began with.
  int numbered = size;  ///< The number that the next newcomer gets, as far as this rank knows.
  const Limits limits;
  Loop loop;
  const std::shared_ptr<UnobservedErrors> unobserved = std::make_shared<UnobservedErrors>();
  std::unique_ptr<Tracer> tracer;
  std::function<void()> on_failure;

  // The parts that higher rooms add, so that their tasks can find them.
  Network* network = nullptr;
  Actors* actors = nullptr;
  Rank* rank = nullptr;
  Services services;
  std::vector<std::function<void(std::vector<Metric>&)>> metric_sources;

  bool has_joined = false;
  bool has_secret = true;  ///< Whether all other ranks have had to prove one.
  bool is_ending = false;  ///< The program has ended, so no new work may start.
  /// Whether the host has been given a way to bring work: a Handle, or the executor.
  bool is_open_to_host = false;
  std::uint64_t failed_submissions = 0;
  int submissions = 0;  ///< Jobs from other threads that have not ended.
  WaitQueue changed;    ///< Woken when the rank has joined its job, or is told to end.
  WaitQueue drained;    ///< When `submissions` falls to 0.

 private:
  std::exception_ptr failure_;
  bool noted_loss_ = false;
};

}  // namespace rondo::detail
