#include <rondo/collectives/detail/collective_actor.hpp>
#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

namespace rondo::detail {

Task<> CollectiveActor::await_turn(std::uint32_t number, bool& has_turn) {
  if (busy_) {
    co_await callers_.wait(
        [&] { return fmt::format("its turn, as collective {} of \"{}\"", number, group_.name); });
    has_turn = true;
  } else {
    busy_ = has_turn = true;
    co_await Yield();
  }
}

void CollectiveActor::abandon(std::uint32_t number, const Call& call, bool has_turn) {
  const Error cause = to_error(std::current_exception());
  const Error first = exchange_.revoke(number, exchange_.failure_of(number, call, cause));
  if (has_turn) pass_turn();
  throw cause.code() == Code::cancelled && this_task_is_cancelled() ? cause : first;
}

}  // namespace rondo::detail
