#pragma once
#include <rondo/runtime/detail/pool.hpp>
#include <rondo/runtime/detail/unobserved.hpp>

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

  Inbox(const Pool& loop, std::shared_ptr<UnobservedErrors> unobserved)
      : unobserved(std::move(unobserved)), loop_(&loop) {}

  /// Whether this thread is inside the rank just now.
  bool is_own_rank() const noexcept { return current_pool == loop_; }
  void refuse_to_block_own_rank() const {
    if (is_own_rank())
      throw Error(Code::deadlock, "a task cannot block on its own rank; use co_await");
  }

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

  const std::shared_ptr<UnobservedErrors> unobserved;
  /// Whether the host has been given the rank's own failure.
  std::atomic<bool> failure_is_known = false;

 private:
  const Pool* loop_;
  std::mutex mutex_;
  std::atomic<bool> filled_ = false;
  std::vector<Call> calls_;
  Call wake_;
  std::optional<Error> failure_;
};

}  // namespace rondo::detail
