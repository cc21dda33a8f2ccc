#include <rondo/runtime/future.hpp>
#include <rondo/runtime/task/call_queue.hpp>
#include <rondo/runtime/task/log.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <fmt/core.h>

namespace rondo::detail {

FutureWatch::FutureWatch(std::shared_ptr<CallQueue> call_queue, std::size_t message_bytes)
    : call_queue_(std::move(call_queue)), bytes_(message_bytes + 1024) {
  call_queue_->reserve(bytes_);
}

void FutureWatch::ended() const { call_queue_->release(bytes_); }

void FutureWatch::failed(const std::exception_ptr& failure) {
  const std::scoped_lock lock(mutex_);
  failure_ = failure;
  if (is_dropped_) report();
}

void FutureWatch::dropped() noexcept {
  const std::scoped_lock lock(mutex_);
  is_dropped_ = true;
  if (failure_) report();
}

void FutureWatch::report() const noexcept {
  const Error error = to_error(failure_);
  const Error forgotten = UnobservedErrors::of_forgotten_work(error);
  // None of these can still be observed by itself, so the first may stand for all.
  if (call_queue_->unobserved->add(UnobservedErrors::Cause::of(error, 0), forgotten)) {
    log(LogLevel::warning, [&] { return std::string(forgotten.what()); });
  }
}

void FutureWatch::before_waiting() const { call_queue_->refuse_to_block_own_rank(); }

void FutureWatch::warn_of_long_wait() {
  log(LogLevel::warning, [] {
    return fmt::format(
        "a thread has waited {} for a submitted job; if that thread drives the rank, it waits for "
        "ever",
        to_text(Limits::kWarnAfter));
  });
}

}  // namespace rondo::detail
