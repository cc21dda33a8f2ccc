#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/detail/exchange.hpp>

namespace rondo::detail {

/// Owns one group's calls on this rank: numbers them as they start, and runs them one at a time.
///
/// Its mailbox is the queue of callers. A call runs on its caller's own chain, so when the actor is
/// idle there is no hop and no allocation.
class CollectiveActor {
 public:
  CollectiveActor(Engine& engine, Group group)
      : engine_(engine), group_(std::move(group)), exchange_(engine, group_) {}
  static CollectiveActor& of(const Communicator& communicator) { return *communicator.actor_; }

  const Group& group() const noexcept { return group_; }
  Exchange& exchange() noexcept { return exchange_; }

  /// Runs `algorithm(exchange)` in its turn. If that fails or is cancelled, so does the group.
  template <class Algorithm>
  Task<> perform(Call call, Algorithm algorithm) {
    const std::uint32_t number = started_++;
    bool has_turn = false;
    try {
      if (busy_ || engine_.loop.spend()) {
        co_await await_turn(number, has_turn);
      } else {
        busy_ = has_turn = true;
      }
      const Span span(engine_.tracer.get(), [&] { return to_text(call); });
      exchange_.begin(number, call);
      co_await algorithm(exchange_);
      if (!exchange_.try_settle()) co_await exchange_.settle();
    } catch (...) {
      abandon(number, call, has_turn);
    }
    pass_turn();
  }

 private:
  Task<> await_turn(std::uint32_t number, bool& has_turn);
  void pass_turn() noexcept {
    exchange_.end();
    busy_ = !callers_.empty();  // The turn goes straight to the next, so nobody can jump the queue.
    callers_.wake_one();
  }
  /// For the exception that is being handled.
  [[noreturn]] void abandon(std::uint32_t number, const Call& call, bool has_turn);

  Engine& engine_;
  Group group_;
  Exchange exchange_;
  std::uint32_t started_ = 0;
  bool busy_ = false;
  WaitQueue callers_;
};

}  // namespace rondo::detail
