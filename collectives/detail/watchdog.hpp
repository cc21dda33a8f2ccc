#pragma once
#include <rondo/collectives/detail/group.hpp>
#include <rondo/runtime/detail/engine.hpp>

#include <functional>
#include <vector>

namespace rondo::detail {

/// Sees to it that a collective does not wait in silence. When one stalls, it watches every member,
/// so that any death is noticed. When that goes on, it calls the roll to learn who is late: first
/// for a warning, and at the timeout for an error.
class Watchdog final : private Timer {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    /// Such as `collective 3 of "world", barrier`.
    virtual std::string describe_call() const = 0;
    virtual void stalled() = 0;
    virtual void timed_out(const Error& error) = 0;
  };

  Watchdog(Engine& engine, const Group& group, Owner& owner)
      : Timer(Kind::watchdog), engine_(engine), group_(group), owner_(owner) {}

  /// For the call that begins.
  void set_timeout(Duration timeout) noexcept { timeout_ = timeout; }
  /// The call with this number is about to wait, having made progress since it last did.
  void waiting(std::uint32_t number) {
    number_ = number;
    progressed_ = in_call_ = true;
    if (!armed() || stage_ != Stage::moving) [[unlikely]] {
      start_over();
    }
  }
  void call_ended() noexcept { in_call_ = false; }
  bool stalled() const noexcept { return in_call_ && stage_ != Stage::moving; }

  /// A member's answer to the roll call: how many calls it has begun.
  void present(int member, std::uint32_t begun);

 private:
  enum class Stage : std::uint8_t { moving, stalled, calling_roll };
  enum class Answer : std::uint8_t { none, behind, arrived };

  void start_over();
  void fire() override;
  void call_roll();
  void judge();

  Engine& engine_;
  const Group& group_;
  Owner& owner_;
  Stage stage_ = Stage::moving;
  std::uint32_t number_ = 0;
  bool in_call_ = false;
  bool progressed_ = false;
  Duration timeout_{};
  Duration moved_at_{};
  Duration limit_{};             // What the coming roll call is for: the warning, or the timeout.
  std::vector<Answer> answers_;  // By the job's ranks.
};

}  // namespace rondo::detail
