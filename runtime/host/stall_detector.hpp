#pragma once
#include <rondo/runtime/task/loop.hpp>

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace rondo::detail {

/// A thread that notices a handler which keeps its rank's loop for long. It sleeps while the rank
/// does.
class StallDetector {
 public:
  /// `report` is called on that thread with what blocks the loop, and with "" once that has ended.
  StallDetector(Loop& loop, std::function<void(const std::string&)> report);
  StallDetector(const StallDetector&) = delete;
  ~StallDetector();

  void rank_sleeps() noexcept { state_.store(State::asleep, std::memory_order_relaxed); }
  void rank_wakes() {
    if (state_.exchange(State::awake) != State::unwatched) return;
    const std::scoped_lock lock(mutex_);
    changed_.notify_one();
  }

 private:
  enum class State : std::uint8_t { awake, asleep, unwatched };

  void watch();

  std::atomic<std::uint32_t>& handling_;
  std::function<void(const std::string&)> report_;
  std::atomic<State> state_ = State::awake;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace rondo::detail
