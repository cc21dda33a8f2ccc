#include <rondo/runtime/actor/envelope.hpp>
#include <rondo/runtime/host/stall_detector.hpp>

#include <csignal>

namespace rondo::detail {

StallDetector::StallDetector(Loop& loop, std::function<void(const std::string&)> report)
    : handling_(loop.handling), report_(std::move(report)), thread_([this] { watch(); }) {}

StallDetector::~StallDetector() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  changed_.notify_one();
  thread_.join();
}

/// It marks the number of the handler that runs. The loop wipes the mark as it goes on.
void StallDetector::watch() {
  constexpr std::uint32_t kMark = 1U << 31U;
  constexpr int kLooksInASecond = 4;
  sigset_t all{};
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);

  std::unique_lock lock(mutex_);
  const auto is_closing = [this] { return is_closing_; };
  for (int looks = 0;
       !changed_.wait_for(lock, std::chrono::milliseconds(1000 / kLooksInASecond), is_closing);) {
    std::uint32_t number = handling_.load(std::memory_order_relaxed);
    if ((number & kMark) != 0) {
      if (++looks == kLooksInASecond) report_(MessageType::describe_handler(number & ~kMark));
      continue;
    }
    if (std::exchange(looks, 0) >= kLooksInASecond) report_("");
    if (number != 0) handling_.compare_exchange_strong(number, number | kMark);
    if (State was = State::asleep; state_.compare_exchange_strong(was, State::unwatched)) {
      changed_.wait(lock, [this] { return is_closing_ || state_ != State::unwatched; });
    }
  }
}

}  // namespace rondo::detail
