#pragma once
#include <rondo/runtime/base/limits.hpp>

#include <exception>
#include <future>
#include <memory>
#include <mutex>

namespace rondo {
namespace detail {

class CallQueue;

/// What a submitted job and its future both know, beside the value.
class FutureWatch {
 public:
  /// It may wait for room among the jobs of that rank.
  FutureWatch(std::shared_ptr<CallQueue> call_queue, std::size_t message_bytes);
  void ended() const;

  // Whichever of these two comes second reports the failure.
  void failed(const std::exception_ptr& failure);
  void dropped() noexcept;
  /// Throws `Code::deadlock` in a task of the job's own rank.
  void before_waiting() const;
  static void warn_of_long_wait();

 private:
  void report() const noexcept;

  std::shared_ptr<CallQueue> call_queue_;
  std::size_t bytes_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  bool is_dropped_ = false;
};

}  // namespace detail

/// The `std::future` that a `Handle` gives. If it is destroyed without `get`, and its job fails,
/// that is logged at once, and fails the rank as it ends. Moved into a plain `std::future`, it
/// leaves that to its new owner.
template <class T>
class Future : public std::future<T> {
 public:
  Future() = default;
  Future(std::future<T> future, std::shared_ptr<detail::FutureWatch> watch) noexcept
      : std::future<T>(std::move(future)), watch_(std::move(watch)) {}
  Future(Future&& other) noexcept = default;
  Future& operator=(Future&& other) noexcept {
    Future old(std::move(other));
    std::swap<std::future<T>>(*this, old);
    watch_.swap(old.watch_);
    return *this;
  }
  ~Future() {
    if (this->valid() && watch_) watch_->dropped();
  }

  /// The rank's own tasks cannot wait: they get `Code::deadlock`.
  void wait() const {
    if (this->wait_for(std::chrono::seconds(0)) == std::future_status::ready) return;
    watch_->before_waiting();
    if (this->wait_for(detail::Limits::kWarnAfter) == std::future_status::ready) return;
    watch_->warn_of_long_wait();
    std::future<T>::wait();
  }
  T get() {
    wait();
    return std::future<T>::get();
  }

 private:
  std::shared_ptr<detail::FutureWatch> watch_;
};

}  // namespace rondo
