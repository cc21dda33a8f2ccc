#pragma once
#include <rondo/runtime/options.hpp>
#include <rondo/runtime/pending.hpp>

namespace rondo {

/// A rank for a program that has no event loop, and perhaps no coroutines. A thread of its own
/// keeps it going while the program computes, and never spins. It installs no signal handler.
///
/// *Work* is a `Task`, or a job: a function of a `Rank&`, which may be a coroutine. A communicator
/// makes its tasks on any thread; for anything else, give a job. Work may come from any thread, and
/// begins in the order in which it comes. If the rank ends first, it fails with the rank's failure,
/// or else `Code::stopped`.
class BackgroundRank {
 public:
  /// Starts to join the job, and returns at once; work waits for that. Throws for wrong options.
  explicit BackgroundRank(const Options& options = {});
  BackgroundRank(BackgroundRank&& other) noexcept = default;
  BackgroundRank& operator=(BackgroundRank&& other) noexcept;
  /// Unless `finish` was called: cancels what is unfinished, and waits for the rank to end. If an
  /// exception is unwinding past it, the rank fails. A failure that nobody has been given is
  /// printed.
  ~BackgroundRank();

  /// Gives the work's value, or throws its failure. A thread that waits drives the rank itself, so
  /// the rank's tasks and actors may run on it meanwhile.
  template <class Work>
  auto wait(Work work) const {
    detail::Passed<Work> kept = detail::pass(std::move(work));
    return defer(moved(kept)).get();
  }
  /// The work begins when it is first waited for. That is as quick as `wait`, for a caller who
  /// waits in slices so as to look for signals between them.
  template <class Work>
  auto defer(Work&& work) const {
    auto pending = prepare(detail::take(std::forward<Work>(work)));
    pending.state_->is_deferred.store(true, std::memory_order_relaxed);
    return pending;
  }
  /// Returns at once.
  template <class Work>
  auto start(Work&& work) const {
    auto pending = prepare(detail::take(std::forward<Work>(work)));
    pending.state_->begin();
    return pending;
  }

  /// For threads that want futures, or that may outlive this object.
  Handle handle() const;
  /// Waits for all work, ends the rank, and throws its failure if it had one, or else that of
  /// work which nobody has waited for.
  void finish();
  /// Has the rank end as a program does that throws `failure`, and returns at once.
  void fail(const Error& failure) const;

 private:
  template <std::invocable<Rank&> Job>
  Pending<detail::JobResult<Job>> prepare(Job job) const {
    return {lock_, std::move(job)};
  }
  template <class T>
  Pending<T> prepare(Task<T> task) const {
    return prepare([kept = std::move(task)](Rank&) mutable { return std::move(kept); });
  }

  std::shared_ptr<detail::DriverLock> lock_;
};

}  // namespace rondo
