#pragma once
#include <rondo/runtime/detail/engine.hpp>

namespace rondo::detail {

/// Keeps a wait for known ranks from being endless. It wakes the queue when the timeout is due, and
/// the waiter then calls `check`.
class Patience final : private Timer {
 public:
  /// With `grace`, a rank that knows more of the cause times out first.
  Patience(Duration timeout, WaitQueue& queue, Duration grace = {})
      : Timer(Kind::watchdog), queue_(queue), timeout_(timeout), grace_(grace) {}

  /// The wait has come a step further.
  void renew() noexcept {
    disarm();
    is_over_ = false;
  }

  /// To be called before each wait. `what()` completes "waits for ...", and `who()` gives the ranks
  /// that are late.
  template <class What, class Who>
  void check(What what, Who who, const char* operation) {
    if (is_over_) {
      throw Error(Code::timeout, "timed out after " + to_text(timeout_) + ", waiting for " + what(),
                  who(), operation);
    }
    if (!armed()) arm_in(later(timeout_, grace_));
  }

 private:
  void fire() override {
    is_over_ = true;
    queue_.wake_all();
  }

  WaitQueue& queue_;
  Duration timeout_;
  Duration grace_;
  bool is_over_ = false;
};

}  // namespace rondo::detail
