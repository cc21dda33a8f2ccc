#pragma once
#include <rondo/collectives/group/call_checker.hpp>

namespace rondo::detail {

/// Sees to it that a collective does not wait in silence. One that stalls fails if a member is
/// lost. If it goes on, a survey finds who is late: first for a warning, and at the timeout for an
/// error. One survey serves all members, so the lower ranks get a head start.
class Watchdog final : private Timer {
 public:
  Watchdog(Engine& engine, const Group& group, const CallChecker& calls, Revocation& revocation)
      : engine_(engine), group_(group), calls_(calls), revocation_(revocation) {}

  /// For the call that begins.
  void set_timeout(Duration timeout) noexcept { timeout_ = timeout; }
  /// The call is about to wait, having made progress since it last did.
  void waiting() {
    progressed_ = true;
    if (!armed() || stage_ != Stage::moving) [[unlikely]] {
      start_over();
    }
  }
  void call_ended() noexcept {
    if (stage_ != Stage::moving) [[unlikely]] {
      stop();
    }
  }

  /// A call that is moving is left to finish, as the member may have done its part.
  void note_loss(const Error& cause);
  /// That of the first member to be lost.
  const Error* loss() const noexcept { return loss_ ? &*loss_ : nullptr; }
  void answer(int initiator, std::uint64_t question, Findings& findings);

 private:
  enum class Stage : std::uint8_t { moving, stalled, surveying };
  /// Another member's survey.
  struct Heard {
    int initiator;
    std::uint64_t question;
    Duration moment;
  };

  void start_over();
  void stop() noexcept;
  void fire() override;
  void wait_until(Duration limit);
  std::uint64_t question() const noexcept;
  void judge();

  Engine& engine_;
  const Group& group_;
  const CallChecker& calls_;
  Revocation& revocation_;
  Stage stage_ = Stage::moving;
  bool progressed_ = false;
  Duration timeout_{};
  Duration moved_at_{};
  Duration limit_{};  // What the coming survey is for: the warning, or the timeout.
  std::optional<Error> loss_;
  std::optional<Heard> heard_;
  std::unique_ptr<Surveys::Survey> survey_;
};

}  // namespace rondo::detail
