#pragma once
#include <rondo/runtime/detail/engine.hpp>

#include <functional>

namespace rondo::detail {

/// A call that is cancelled, or meets an exception, is often the first sign that its whole rank is
/// failing. The other members should then hear that, and go on without it. So the word is held back
/// until the rank has failed, or whatever was unwinding has been caught.
class RevocationDelay final : private Timer {
 public:
  RevocationDelay(Engine& engine, std::function<void()> announce)
      : engine_(engine), announce_(std::move(announce)) {}

  void start() {
    latest_ = engine_.loop.now() + kLongest;
    was_unwinding_ = true;
    arm_in(kTick);
  }
  using Timer::armed;
  using Timer::disarm;

 private:
  static constexpr Duration kTick = std::chrono::milliseconds(2);
  /// Clean-up may itself be waiting for a member that waits for the word.
  static constexpr Duration kLongest = std::chrono::seconds(10);

  void fire() override {
    // Twice in a row, as a failure that is passed on as an answer waits for its asker's turn.
    const bool unwinding = engine_.loop.is_unwinding();
    const bool is_over = !std::exchange(was_unwinding_, unwinding) && !unwinding;
    if (engine_.failure() || is_over || engine_.loop.now() >= latest_) return announce_();
    arm_in(kTick);
  }

  Engine& engine_;
  std::function<void()> announce_;
  Duration latest_{};
  bool was_unwinding_ = false;
};

}  // namespace rondo::detail
