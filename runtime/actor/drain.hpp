#pragma once
#include <rondo/runtime/task/loop.hpp>

namespace rondo::detail {

/// Sees to it that an actor whose owner is ending handles what it has accepted, and yet ends.
///
/// A handler is cancelled only where that loses nothing: its asker has given up, or it was already
/// waiting for input. Any other gets `kLimit`, and then its message is reported as dropped.
class Drain final : private Timer {
 public:
  static constexpr Duration kLimit = std::chrono::seconds(10);

  /// Waits while the rank's actors have work, before any is stopped, so that they can still tell
  /// one another. Actors that keep each other busy are given up on, and sooner if the rank
  /// `is_terminating`, as SIGKILL may follow within seconds.
  static Task<> settle(Loop& loop, bool is_terminating);

  explicit Drain(Actor& actor);
  /// The actor has gone on to its next message, or to starting anew.
  void renew();
  /// Does what is due now.
  void check();

 private:
  void fire() override { check(); }
  bool is_at_work() const;
  bool has_old_work() const;
  void give_up();

  Actor& actor_;
  Duration deadline_{};
  Duration pause_{};
  bool is_first_ = true;  // The handler is one that was running before.
};

}  // namespace rondo::detail
