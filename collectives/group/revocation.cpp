#include <rondo/collectives/group/revocation.hpp>

namespace rondo::detail {
namespace {

constexpr Duration kUnwindingTick = std::chrono::milliseconds(2);
/// Clean-up may itself be waiting for a member that waits for the word.
constexpr Duration kLongestHeldBack = std::chrono::seconds(10);

}  // namespace

bool Revocation::revoke_here(std::uint32_t number, const Error& cause) {
  if (covers(number)) return false;
  cause_ = cause;
  first_call_ = number;
  engine_.network->router.wake_writers();
  for (const auto& listener : listeners) listener();
  return true;
}

Error Revocation::revoke(std::uint32_t number, const Error& cause) {
  engine_.note_loss(cause);
  if (revoke_here(number, cause) || armed()) announce(cause);
  return cause_.value_or(cause);
}

Error Revocation::give_up(std::uint32_t number, const Error& cause) {
  if (!revoke_here(number, cause)) return cause_.value_or(cause);
  if (cause.code() == Code::revoked) engine_.unobserved->observe(cause);  // It was meant.
  if (is_announced_ || engine_.failure()) {
    announce_own();
  } else if (!armed()) {
    held_until_ = engine_.loop.now() + kLongestHeldBack;
    was_unwinding_ = true;
    arm_in(kUnwindingTick);
  }
  return cause;
}

void Revocation::fire() {
  // Twice in a row, as a failure that is passed on as an answer waits for its asker's turn.
  const bool unwinding = engine_.loop.is_unwinding();
  const bool is_over = !std::exchange(was_unwinding_, unwinding) && !unwinding;
  if (engine_.failure() || is_over || engine_.loop.now() >= held_until_) return announce_own();
  arm_in(kUnwindingTick);
}

void Revocation::stop_holding_back() {
  if (armed()) announce_own();
}

void Revocation::announce_own() {
  if (!cause_) return;
  if (!engine_.failure()) return announce(*cause_);
  const Error loss = ending_of(engine_.id, engine_.failure_as_error());
  announce({loss.code(), loss.what(), loss.ranks(), cause_->operation()});
}

void Revocation::announce(const Error& cause) {
  disarm();
  is_announced_ = true;
  engine_.network->membership.notice_log().post(
      FrameHeader::of(Revoked{first_call_}, group_.context.channel()), to_bytes(shortened(cause)),
      -std::int64_t{first_call_}, group_.roster->set);
}

}  // namespace rondo::detail
