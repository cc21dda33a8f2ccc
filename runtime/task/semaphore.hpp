#pragma once
#include <rondo/runtime/task/wait.hpp>

#include <cstddef>

namespace rondo::detail {

/// A semaphore for fibers. A permit goes straight to the longest waiter, so none can be starved.
class Semaphore {
 public:
  explicit Semaphore(std::size_t count) noexcept : free_(count) {}

  bool try_take() noexcept {
    if (free_ == 0) return false;
    --free_;
    return true;
  }
  /// False if there is none, and will be none. If it throws, it has taken none. `what` completes
  /// "waits for ...".
  Task<bool> take(const char* what, Wait::Kind kind = Wait::Kind::work);
  void give() noexcept;
  /// Ends the waits that have not been given a permit.
  void close() noexcept;
  bool closed() const noexcept { return closed_; }

 private:
  class Waiter;
  std::size_t free_;
  List<Wait> waiters_;
  bool closed_ = false;
};

}  // namespace rondo::detail
