#pragma once
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/detail/log.hpp>

namespace rondo::detail {

/// Keeps a wait for known ranks from being silent or endless. It wakes the queue when the warning
/// is due and when the timeout is, and the waiter then calls `check`.
class Patience final : private Timer {
 public:
  /// With `grace`, a rank that knows more of the cause times out first.
  Patience(Duration timeout, WaitQueue& queue, Duration grace = {})
      : Timer(Kind::watchdog), queue_(queue), timeout_(timeout), grace_(grace) {}

  /// The wait has come a step further.
  void renew() noexcept {
    disarm();
    waited_ = {};
  }

  /// To be called before each wait. `what()` completes "waits for ...", and `who()` gives the ranks
  /// that are late.
  template <class What, class Who>
  void check(What what, Who who, const char* operation) {
    if (armed() || waited_ == forever) return;
    if (waited_ >= timeout_) {
      throw Error(Code::timeout, "timed out after " + to_text(timeout_) + ", waiting for " + what(),
                  who(), operation);
    }
    if (waited_ > Duration()) {
      log(Level::warning, [&] { return "has waited " + to_text(waited_) + " for " + what(); });
    }
    const Duration next = waited_ > Duration() ? timeout_ : std::min(timeout_, Limits::kWarnAfter);
    if (next != forever) arm_in(later(next - waited_, next == timeout_ ? grace_ : Duration()));
    waited_ = next;
  }

 private:
  void fire() override { queue_.wake_all(); }

  WaitQueue& queue_;
  Duration timeout_;
  Duration grace_;
  Duration waited_{};  // When the timer next fires.
};

}  // namespace rondo::detail
