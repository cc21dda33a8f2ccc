#pragma once
#include <rondo/runtime/base/limits.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <functional>

namespace rondo::detail {

/// Keeps a wait for other ranks from being endless. Its time runs from the first wait.
///
///     for (Deadline deadline(limit); !ready();) {
///       if (deadline.has_passed()) throw ...;
///       co_await deadline.wait(queue, "what for");
///     }
class Deadline final : private Timer {
 public:
  using Warning = std::function<std::string()>;

  /// `warning` is logged after `Limits::kWarnAfter`. It is for what the WaitMonitor cannot see: a
  /// run of short waits, or one before the rank has joined.
  explicit Deadline(Duration limit, Warning warning = nullptr)
      : Timer(kind_for(limit)), limit_(limit), warning_(std::move(warning)) {}

  /// A program may count on a timeout that it has set, and then is not deadlocked while it waits.
  static Kind kind_for(Duration limit) noexcept {
    return limit == Limits().timeout ? Kind::watchdog : Kind::work;
  }

  /// Has it pass that much later, so that a rank that knows more of the cause times out first.
  void add_grace(Duration grace) noexcept { limit_ = later(limit_, grace); }
  bool has_passed() const noexcept { return has_passed_; }
  /// The wait has come a step further.
  void renew() noexcept {
    disarm();
    has_passed_ = false;
  }

  /// Waits on `queue`, and is woken as it passes. Neither may be destroyed meanwhile.
  template <class Why, class How = Wait::Kind>
  WaitFor<Why> wait(WaitQueue& queue, Why why, How how = Wait::Kind::work) {
    start(&queue);
    return queue.wait(why, how);
  }
  /// For what no queue announces: sleeps, and longer each time.
  template <class Why>
  Task<> back_off(Duration shortest, Duration longest, Why why) {
    start(nullptr);
    pause_ = std::clamp(pause_ * 2, shortest, longest);
    return pause_for(pause_, why);
  }

 private:
  void start(WaitQueue* queue) {
    queue_ = queue;
    if (armed() || has_passed_) return;
    due_ = later(Loop::current().now(), limit_);
    if (limit_ <= Limits::kWarnAfter) warning_ = nullptr;
    arm_in(warning_ ? Limits::kWarnAfter : limit_);
  }
  void fire() override {
    if (warning_) {
      log(LogLevel::warning, std::exchange(warning_, nullptr));
      return arm_at(due_);
    }
    has_passed_ = true;
    if (queue_ != nullptr) queue_->wake_all();
  }

  Duration limit_;
  Duration due_{};
  Duration pause_{};
  Warning warning_;
  WaitQueue* queue_ = nullptr;
  bool has_passed_ = false;
};

/// `what` completes "waiting for ...".
inline Error timed_out(Duration limit, const std::string& what, std::vector<int> late,
                       const char* operation) {
  return {Code::timeout, "timed out after " + to_text(limit) + ", waiting for " + what,
          std::move(late), operation};
}

}  // namespace rondo::detail
