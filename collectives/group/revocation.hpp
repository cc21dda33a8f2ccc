#pragma once
#include <rondo/collectives/group/group.hpp>
#include <rondo/runtime/net/network.hpp>

#include <functional>

namespace rondo::detail {

/// Negative if call `a` comes before call `b`. Their numbers wrap around.
inline std::int32_t call_order(std::uint32_t a, std::uint32_t b) noexcept {
  return static_cast<std::int32_t>(a - b);
}

/// Makes a group's call, and all later ones, fail on every member. Whoever waits for this member
/// has a link to it, or will open one, and passes the word on.
class Revocation final : private Timer {
 public:
  /// A notice, with the Error.
  struct Revoked {
    static constexpr auto kKind = frame_kind(Protocol::channels, 0);
    std::uint32_t first_call;
  };

  Revocation(Engine& engine, const Group& group) : engine_(engine), group_(group) {}

  /// The first cause, once any call has been revoked.
  const Error* cause() const noexcept { return cause_ ? &*cause_ : nullptr; }
  bool covers(std::uint32_t number) const noexcept {
    return cause_ && call_order(number, first_call_) >= 0;
  }

  /// From the call with this number on. Gives the first cause.
  Error revoke(std::uint32_t number, const Error& cause);
  /// The same for a cause on this rank. A call that is cancelled, or meets an exception, is often
  /// the first sign that its whole rank is failing, and the others should then hear that, and go on
  /// without it. So the word is held back until the rank has failed, or the unwinding is over.
  Error give_up(std::uint32_t number, const Error& cause);
  bool is_held_back() const noexcept { return armed(); }
  void stop_holding_back();

  /// Called each time that it reaches further back.
  std::vector<std::function<void()>> listeners;

 private:
  /// False if that changes nothing.
  bool revoke_here(std::uint32_t number, const Error& cause);
  void announce(const Error& cause);
  void announce_own();
  void fire() override;

  Engine& engine_;
  const Group& group_;
  std::optional<Error> cause_;
  std::uint32_t first_call_ = 0;
  bool is_announced_ = false;
  bool was_unwinding_ = false;
  Duration held_until_{};
};

}  // namespace rondo::detail
