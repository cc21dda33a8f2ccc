#pragma once
#include <rondo/runtime/error.hpp>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace rondo::detail {

/// The one way into a rank from another thread. It may outlive the rank.
class Inbox {
 public:
  using Call = std::function<void()>;

  /// `wake` makes the rank's driver take a turn soon, and is safe on any thread.
  void open(Call wake) {
    const std::scoped_lock lock(mutex_);
    wake_ = std::move(wake);
  }
  /// Has the rank make the call. False if the rank has ended.
  bool post(Call call) {
    const std::scoped_lock lock(mutex_);
    if (!wake_) return false;
    calls_.push_back(std::move(call));
    if (!filled_.exchange(true, std::memory_order_relaxed)) wake_();
    return true;
  }
  bool is_empty() const noexcept { return !filled_.load(std::memory_order_relaxed); }
  /// Why the rank ended. Ask only after `post` has said that it has.
  const std::optional<Error>& failure() const noexcept { return failure_; }

  // For the driver, with the rank's loop entered.

  /// True if there was a call to make.
  bool drain() {
    if (is_empty()) return false;
    std::unique_lock lock(mutex_);
    const std::vector<Call> calls = std::exchange(calls_, {});
    filled_.store(false, std::memory_order_relaxed);
    lock.unlock();
    for (const Call& call : calls) call();
    return true;
  }
  /// Refuses further calls, and makes those that came in time.
  void close(std::optional<Error> failure) {
    failure_ = std::move(failure);
    open(nullptr);
    drain();
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> filled_ = false;
  std::vector<Call> calls_;
  Call wake_;
  std::optional<Error> failure_;
};

}  // namespace rondo::detail
