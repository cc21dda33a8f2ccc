#pragma once
#include <rondo/runtime/base/rank_set.hpp>
#include <rondo/runtime/base/region.hpp>
#include <rondo/runtime/task/call_queue.hpp>
#include <rondo/runtime/task/loop.hpp>

namespace rondo::detail {

/// The operation of the error that ends a rank which has honoured a Termination.
inline constexpr const char* kLeftOnSigterm = "SIGTERM";

inline Error ended_by_sigterm() {
  return {Code::stopped, "it was ended by SIGTERM", {}, kLeftOnSigterm};
}

/// A request for the process to end, which waits for a good moment.
class Termination {
 public:
  /// Carries out a request that has not been honoured.
  virtual ~Termination() = default;
  virtual bool is_requested() const noexcept = 0;
  bool is_honoured = false;
};

/// What a rank's tasks need from whoever drives it: a real thread, or the simulator.
class Host : public Clock {
 public:
  /// Runs `job`, which does not throw, off the loop, and returns when it is done.
  virtual Task<> offload(std::function<void()> job) = 0;
  virtual std::uint64_t random() = 0;
  /// Whether the user's own Asio operations can run.
  virtual bool shares_executor() const { return false; }
  /// Null where no other thread may come in.
  virtual std::shared_ptr<CallQueue> call_queue() { return nullptr; }
  /// Whether anything but its peers and its timers may yet give the rank work. A simulation looks
  /// for deadlocks of the whole job by itself.
  virtual bool may_wake_rank() const { return true; }
  /// Lets a launcher know which rank failed before this one, whatever becomes of this one.
  virtual void tell_launcher_of_loss(int /*rank*/) {}
  /// Lets a launcher end those of its processes that are stuck.
  virtual void tell_launcher_of_eviction(const RankSet& /*ranks*/) {}
  /// Keeps SIGTERM from ending the process for as long as the result lives. Null if the program has
  /// its own use for the signal.
  virtual std::unique_ptr<Termination> defer_termination() { return nullptr; }
  using OnSigterm = std::function<void(Termination& request)>;
  /// Has `action` called on the rank once SIGTERM has come and nothing defers it. Unless the
  /// request is honoured, the process dies of it when the rank has ended.
  virtual void on_sigterm(const OnSigterm& /*action*/) {}
  /// The program has an actor, whose handlers may block the loop.
  virtual void detect_stalls() {}

  // A task that waits only for flags can do without the loop, which is much quicker.

  /// Whether the task should suspend all the same, so that links and timers get their turn.
  virtual bool is_due_a_turn() { return true; }
  /// Polls for a moment, if that keeps nobody waiting. False if the flag has not reached `value`.
  virtual bool spin_until(const Flag& /*flag*/, std::uint64_t /*value*/) { return false; }
};

}  // namespace rondo::detail
