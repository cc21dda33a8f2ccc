#pragma once
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/task/wait.hpp>
#include <rondo/runtime/time.hpp>

#include <cstdint>

namespace rondo {

/// A periodic timer that does not drift: ticks fall on multiples of the period from when it was
/// made, however long the work between them takes. Make and use it in a rank's task.
class Ticker {
 public:
  /// Throws `Code::invalid_argument` unless the period is positive.
  explicit Ticker(Duration period)
      : period_(period), due_(detail::later(detail::Loop::current().now(), period)) {
    if (period <= Duration())
      throw Error(Code::invalid_argument, "a ticker's period must be positive");
  }

  /// Waits for the next tick, and gives the number that have passed since the last call. That is
  /// more than 1 if the caller fell behind: missed ticks do not come in a burst.
  Task<std::int64_t> next() {
    co_await detail::sleep_until(due_);
    const std::int64_t passed = 1 + (detail::Loop::current().now() - due_) / period_;
    due_ = detail::later(due_, passed * period_);
    co_return passed;
  }

 private:
  Duration period_;
  Duration due_;
};

}  // namespace rondo
