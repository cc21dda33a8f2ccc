#pragma once
#include <rondo/runtime/detail/pool.hpp>
#include <rondo/runtime/error.hpp>

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

namespace rondo {

template <class T = void>
class Task;

namespace detail {

struct PromiseBase : Pooled {
  struct Finish {
    static bool await_ready() noexcept { return false; }
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> done) noexcept {
      const std::coroutine_handle<> next = done.promise().continuation;
      return next ? next : std::noop_coroutine();
    }
    void await_resume() noexcept {}
  };

  std::suspend_always initial_suspend() noexcept { return {}; }
  Finish final_suspend() noexcept { return {}; }
  void unhandled_exception() noexcept { failure = std::current_exception(); }
  void rethrow_failure() const {
    if (failure) [[unlikely]] {
      std::rethrow_exception(failure);
    }
  }

  std::coroutine_handle<> continuation;
  std::exception_ptr failure;
};

template <class T>
struct Promise : PromiseBase {
  Task<T> get_return_object() noexcept;
  template <class From = T>
  void return_value(From&& from) {
    value.emplace(std::forward<From>(from));
  }
  T take() {
    rethrow_failure();
    return std::move(*value);
  }

  std::optional<T> value;
};

template <>
struct Promise<void> : PromiseBase {
  Task<> get_return_object() noexcept;
  void return_void() noexcept {}
  void take() const { rethrow_failure(); }
};

class Fiber;

}  // namespace detail

/// A coroutine that gives a T. It does nothing until it is awaited, and is awaited once. Its
/// exception, if any, comes out of the `co_await`. What it refers to must outlive that await.
template <class T>
class [[nodiscard]] Task {
 public:
  using promise_type = detail::Promise<T>;
  using value_type = T;

  /// An empty task, which must not be awaited.
  Task() = default;
  Task(Task&& other) noexcept : frame_(std::exchange(other.original_->frame_, nullptr)) {}
  Task& operator=(Task&& other) noexcept {
    Task old(std::move(other));
    std::swap(frame_, old.frame_);
    return *this;
  }
  ~Task() {
    if (frame_ && original_ == this) frame_.destroy();
  }

  explicit operator bool() const noexcept { return static_cast<bool>(frame_); }

  auto operator co_await() const noexcept { return Awaiter{frame_}; }

 private:
  using Frame = std::coroutine_handle<promise_type>;
  friend promise_type;
  friend detail::Fiber;

  // The child runs as a plain call, and the parent suspends only if the child did. So a loop of
  // awaits that finish at once uses no stack, whether or not the compiler makes tail calls.
  struct Awaiter {
    Frame frame;

    bool await_ready() const {
      if (!frame || frame.done() || frame.promise().continuation) [[unlikely]] {
        throw Error(Code::invalid_argument, "this task is empty or has already been awaited");
      }
      frame.resume();
      return frame.done();
    }
    void await_suspend(std::coroutine_handle<> parent) const noexcept {
      frame.promise().continuation = parent;
    }
    T await_resume() const { return frame.promise().take(); }
  };

  explicit Task(Frame frame) noexcept : frame_(frame) {}
  Frame frame_;
  // In `co_await (flag ? one() : other())`, g++ 12 copies the task bit by bit, uses the copy, and
  // destroys both. This tells the copy from the original, which alone owns the frame.
  Task* original_ = this;
};

namespace detail {

template <class T>
Task<T> Promise<T>::get_return_object() noexcept {
  return Task<T>(std::coroutine_handle<Promise>::from_promise(*this));
}
inline Task<> Promise<void>::get_return_object() noexcept {
  return Task<>(std::coroutine_handle<Promise>::from_promise(*this));
}

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<Task<T>> = true;

template <class T>
struct AwaitedType {
  using type = T;
};
template <class T>
struct AwaitedType<Task<T>> {
  using type = T;
};
/// What a function gives in the end, whether it is a coroutine or not.
template <class T>
using Awaited = typename AwaitedType<std::remove_cvref_t<T>>::type;

}  // namespace detail

/// Stands for `void` where a value is needed, as in the tuple that `when_all` gives.
struct Unit {
  bool operator==(const Unit&) const = default;
};

namespace detail {
template <class T>
using Value = std::conditional_t<std::is_void_v<T>, Unit, T>;
}  // namespace detail

}  // namespace rondo
