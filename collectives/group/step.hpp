#pragma once
#include <rondo/runtime/task.hpp>

namespace rondo::detail {

/// Work that is done as soon as it is asked for, unless it has to wait. Only then does it cost a
/// coroutine. Await it at once.
class [[nodiscard]] Step : public Awaitable {
 public:
  Step() = default;
  Step(Task<> rest) noexcept : rest_(std::move(rest)) {}

  bool is_done() const noexcept { return !rest_; }
  /// Has `finish` called once this is done: now, if it is.
  template <class Finish>
  Task<> then(Finish finish) && {
    if (rest_) return finishing(std::move(rest_), finish);
    finish();
    return {};
  }

  bool await_ready() const { return !rest_ || rest_.operator co_await().await_ready(); }
  template <class Promise>
  void await_suspend(std::coroutine_handle<Promise> parent) const noexcept {
    rest_.operator co_await().await_suspend(parent);
  }
  void await_resume() const { rest_.operator co_await().await_resume(); }

 private:
  template <class Finish>
  static Task<> finishing(Task<> rest, Finish finish) {
    co_await rest;
    finish();
  }

  Task<> rest_;
};

}  // namespace rondo::detail
