#pragma once
#include <rondo/partition/graph/shuffle/progress.hpp>
#include <rondo/runtime/task.hpp>

#include <functional>
#include <optional>

namespace rondo::graph::detail {

/// Runs the jobs of one rank, which may block.
///
/// A bad line or a full disk strikes one rank, while the others wait for it or send to it. So such
/// a failure is not thrown where it happens. The worker keeps it, and skips all further jobs.
class Worker {
 public:
  explicit Worker(Progress& progress) : progress_(progress) {}

  Task<> run(std::function<void()> job);
  /// Runs `job(first, count)` on each block of that many rows, a few blocks at a time.
  Task<> sweep(std::int64_t rows, std::function<void(std::int64_t, std::int64_t)> job);

  /// Keeps `failure`, unless there is an earlier one.
  void fail(const Error& failure);
  const std::optional<Error>& failure() const noexcept { return failure_; }

  /// Jobs that touch only memory are spared the trip to another thread.
  bool stays_on_loop = false;

 private:
  Progress& progress_;
  std::optional<Error> failure_;
};

}  // namespace rondo::graph::detail
