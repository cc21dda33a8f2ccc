#include "call.hpp"

#include <algorithm>

namespace rondo::python {
namespace {

/// How long Ctrl-C, or another thread's `cancel`, may go unnoticed.
constexpr Duration kSlice = std::chrono::milliseconds(50);

}  // namespace

bool Call::has_ended() {
  if (ended_) return true;
  process_.refuse_if_inherited();
  const std::unique_lock lock(driver_, std::try_to_lock);
  if (lock && !ended_ && pending_->ready()) ended_ = true;
  return ended_;
}

void Call::check_waiter(std::uint64_t waiter) const {
  if (actor == 0 || actor != waiter) return;
  throw Error(Code::deadlock, "an actor's method cannot wait for that very actor");
}

void Call::check_may_block() const {
  check_waiter(thread_acts_for);
  if (!needs_actors || !thread_serves_actors) return;
  throw Error(Code::deadlock,
              "this wait would block all async methods of the rank; await actor.start.METHOD(), or "
              "give the call to asyncio.to_thread");
}

void Call::when_ended(std::function<void()> action) {
  if (pending_) return pending_->when_ready(std::move(action));
  action();
}

bool Call::wait_for(Duration limit) {
  for (; !ended_; limit -= kSlice) {
    if (drive(std::clamp(limit, Duration(), kSlice))) break;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (limit <= kSlice) break;
  }
  return ended_;
}

void Call::cancel() {
  cancelled_ = true;
  while (!ended_) drive(kSlice);
  take_outcome();
}

nb::object Call::result() {
  take_outcome();
  if (interpret && !value_.is_valid()) value_ = interpret();
  if (value_.is_valid()) return value_;
  if (failure_) std::rethrow_exception(failure_);
  if (!received) return nb::none();
  return nb::make_tuple(received->source, received->count);
}

bool Call::drive(Duration limit) {
  process_.refuse_if_inherited();
  const WithoutGil released;
  std::unique_lock lock(driver_, std::try_to_lock);
  if ((lock || lock.try_lock_for(limit)) && !ended_) {
    if (cancelled_) pending_->cancel();
    if (drives ? pending_->wait_for(limit) : pending_->sleep_for(limit)) ended_ = true;
  }
  return ended_;
}

void Call::take_outcome() noexcept {
  if (!pending_) return;
  try {
    pending_->get();
  } catch (...) {
    failure_ = std::current_exception();
  }
  pending_.reset();
  input = {};
  output = {};
}

}  // namespace rondo::python
