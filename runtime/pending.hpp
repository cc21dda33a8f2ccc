#pragma once
#include <rondo/runtime/handle.hpp>

#include <atomic>

namespace rondo {
namespace detail {

class DriverLock;

/// Work that a thread has given to a BackgroundRank, and how it ended.
struct BlockingCall {
  /// For the rank.
  void finish(const std::exception_ptr& outcome);
  /// First gives the rank the work, if it has not had it. False if the limit passed.
  bool await(Duration limit);
  /// The same, but leaves the driving to others.
  bool sleep(Duration limit);
  void when_ended(std::function<void()> action);
  void begin();
  void cancel();
  /// For work that has failed.
  [[noreturn]] void throw_failure();

  std::shared_ptr<DriverLock> driver_lock;
  std::shared_ptr<Submission> submission;
  std::exception_ptr failure;
  std::atomic<bool> is_deferred = false;
  std::atomic<bool> has_ended = false;
  // The driver lock's mutex guards these.
  bool has_sleepers = false;
  std::vector<std::function<void()>> actions;
};

}  // namespace detail

/// Work that a `BackgroundRank` has started. What the work refers to must outlive this. One that
/// has been moved from, or whose `get` has been called, is empty, and its calls throw
/// `Code::invalid_argument`. The rank's own tasks cannot wait for it: they get `Code::deadlock`.
///
/// If the work fails, and neither `get` nor `cancel` is called, the rank fails as it ends.
template <class T = void>
class [[nodiscard]] Pending {
 public:
  Pending() = default;
  Pending(Pending&& other) noexcept = default;
  /// A `Pending<>` takes any work and drops its value, so one list can hold sends and receives.
  template <class U>
    requires std::is_void_v<T>
  Pending(Pending<U>&& other) noexcept : state_(std::move(other.state_)) {}
  Pending& operator=(Pending&& other) noexcept {
    Pending(std::move(other)).state_.swap(state_);
    return *this;
  }
  /// Cancels the work if it has not ended, and waits until it has.
  // NOLINTNEXTLINE(bugprone-exception-escape): on the rank's own thread there is no way out.
  ~Pending() {
    if (!state_ || ready()) return;
    cancel();
    wait_for(forever);
  }

  bool ready() const { return state().has_ended.load(std::memory_order_acquire); }
  /// True once the work has ended. Any number of threads may wait at once.
  bool wait_for(Duration limit) const { return state().await(limit); }
  /// The same, but this thread only sleeps, where `wait_for` drives the rank and polls. That is
  /// slower to wake, and leaves the core to work that is mostly offloaded.
  bool sleep_for(Duration limit) const { return state().sleep(limit); }
  /// Has `action` called once the work has ended, on any thread. It must be brief, and not call
  /// rondo.
  void when_ready(std::function<void()> action) const { state().when_ended(std::move(action)); }
  /// Returns at once. Unless the work ends first, it fails with `Code::cancelled`.
  void cancel() const { state().cancel(); }
  /// Waits, and gives the work's value or throws its failure.
  T get() {
    wait_for(forever);
    const std::shared_ptr<detail::BlockingCall> ended = std::move(state_);
    if (ended->failure) ended->throw_failure();
    if constexpr (!std::is_void_v<T>) return std::move(*static_cast<State&>(*ended).value);
  }

 private:
  friend class BackgroundRank;
  friend class Pending<void>;
  struct State : detail::BlockingCall {
    std::optional<detail::Value<T>> value;
  };

  template <class Job>
  Pending(std::shared_ptr<detail::DriverLock> driver_lock, Job job)
      : state_(std::make_shared<State>()) {
    state_->driver_lock = std::move(driver_lock);
    state_->submission = detail::submission_of(
        std::move(job), [kept = std::static_pointer_cast<State>(state_)](
                            const std::exception_ptr& failure, auto& value) mutable {
          const std::shared_ptr<State> state = std::move(kept);
          if (value) state->value.emplace(std::move(*value));
          state->finish(failure);
        });
    state_->submission->owes_report = true;
  }
  detail::BlockingCall& state() const {
    if (!state_) detail::throw_spent_task();
    return *state_;
  }

  std::shared_ptr<detail::BlockingCall> state_;
};

}  // namespace rondo
