#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/background_rank.hpp>

#include <atomic>
#include <mutex>
#include <optional>

#include "buffer.hpp"
#include "process_mark.hpp"
#include "without_gil.hpp"

namespace rondo::python {

/// One task on a rank, with the arrays that it uses. Any number of Python threads may wait for it.
/// Every method is called with the GIL, and those that wait release it meanwhile.
class Call {
 public:
  Buffer input;
  Buffer output;
  /// Set for a receive, and filled in by its task.
  std::optional<Received> received;
  /// Whether a thread that waits for it drives the rank, or only sleeps.
  bool drives = true;
  /// Whether the job may end without it, as it need never end.
  bool may_stay = false;
  /// Gives its result, if that is more than None, or raises it. Null leaves that to the task.
  std::function<nb::object()> interpret;
  /// Whether it may need an `async` method of this rank to run, and which actor here it asks.
  bool needs_actors = false;
  std::uint64_t actor = 0;
  /// Such a thread must not wait for those methods.
  static inline thread_local bool thread_serves_actors = false;
  /// Nor a thread in a plain method for that method's own actor.
  static inline thread_local std::uint64_t thread_acts_for = 0;

  void begin(Pending<void> pending) { pending_.emplace(std::move(pending)); }

  bool has_ended();
  /// Throws if it asks `waiter`, an actor of this rank whose method is about to wait for it.
  void check_waiter(std::uint64_t waiter) const;
  /// Throws if this thread may not wait for it.
  void check_may_block() const;
  /// `action` is called on any thread, without the GIL.
  void when_ended(std::function<void()> action);
  /// Whether it ended within `limit`. Runs Python's signal handlers as it waits, and throws what
  /// they raise.
  bool wait_for(Duration limit);
  /// Cancels the task, and waits for it to end whatever signals arrive.
  void cancel();
  /// For a call that has ended: throws its failure, or gives what Python gets for it. A failure
  /// that is never asked for, of a call that is not cancelled, fails the rank as it ends.
  nb::object result();

 private:
  bool drive(Duration limit);
  void take_outcome() noexcept;

  ProcessMark process_;
  // Guards `pending_` until the call has ended, and the GIL does from then on. Nobody asks for the
  // GIL while holding it.
  std::timed_mutex driver_;
  std::optional<Pending<void>> pending_;
  std::exception_ptr failure_;
  nb::object value_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace rondo::python
