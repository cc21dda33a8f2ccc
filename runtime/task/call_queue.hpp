#pragma once
#include <rondo/runtime/base/pool.hpp>
#include <rondo/runtime/task/unobserved.hpp>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace rondo::detail {

/// The one way into a rank from another thread. It may outlive the rank.
class CallQueue {
 public:
  using Call = std::function<void()>;
  static constexpr std::size_t kMostBytes = std::size_t{256} << 20U;

  CallQueue(const Pool& loop, std::shared_ptr<UnobservedErrors> unobserved)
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
    released_.notify_all();
  }
  /// Waits while the jobs that have not ended take up `kMostBytes`, and adds these. The thread that
  /// drives the rank never waits, as nothing would end meanwhile.
  void reserve(std::size_t bytes) {
    std::unique_lock lock(mutex_);
    if (reserved_ >= kMostBytes && driver_ != std::this_thread::get_id()) {
      released_.wait(lock, [this] { return reserved_ < kMostBytes || !wake_; });
    }
    reserved_ += bytes;
  }
  void release(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if ((reserved_ -= bytes) < kMostBytes) released_.notify_all();
  }
  /// Says that this thread drives the rank.
  void note_driver() noexcept {
    driver_.store(std::this_thread::get_id(), std::memory_order_relaxed);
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
  std::condition_variable released_;
  std::size_t reserved_ = 0;
  std::atomic<std::thread::id> driver_;
  std::atomic<bool> filled_ = false;
  std::vector<Call> calls_;
  Call wake_;
  std::optional<Error> failure_;
};

}  // namespace rondo::detail
