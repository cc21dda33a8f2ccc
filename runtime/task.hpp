#pragma once
#include <rondo/runtime/base/pool.hpp>
#include <rondo/runtime/error.hpp>

#include <coroutine>
#include <cstdint>
#include <exception>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>

namespace rondo {

template <class T = void>
class Task;

namespace detail {

template <class T>
inline constexpr bool is_task = false;
template <class T>
inline constexpr bool is_task<Task<T>> = true;

/// Besides a task, a task can await only what derives from this. Nothing else would tell the loop
/// what it waits for, or heed cancellation.
struct Awaitable {};

/// Awaits one where it lies. g++ 12 would copy one that `await_transform` gave by reference.
template <class T>
struct InPlace {
  [[gnu::always_inline]] bool await_ready() const { return awaited.await_ready(); }
  template <class Promise>
  [[gnu::always_inline]] void await_suspend(std::coroutine_handle<Promise> task) const {
    awaited.await_suspend(task);
  }
  [[gnu::always_inline]] void await_resume() const { awaited.await_resume(); }

  T& awaited;
};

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
  template <class T>
  [[gnu::always_inline]] auto await_transform(T&& awaited) const noexcept {
    using Plain = std::remove_cvref_t<T>;
    static_assert(is_task<Plain> || std::is_base_of_v<Awaitable, Plain>,
                  "rondo: a Task cannot await another library's awaitable. The bridges are "
                  "rondo::use_task for Asio, and rondo::offload for a call that blocks");
    if constexpr (is_task<Plain>) {
      return awaited.operator co_await();
    } else if constexpr (std::is_base_of_v<Awaitable, Plain>) {
      return InPlace<std::remove_reference_t<T>>{awaited};
    } else {
      return std::forward<T>(awaited);
    }
  }
  void unhandled_exception() noexcept { failure = std::current_exception(); }
  void rethrow_failure() const {
    if (failure) [[unlikely]] {
      std::rethrow_exception(failure);
    }
  }

  std::coroutine_handle<> continuation;
  std::exception_ptr failure;
  std::source_location origin;
};

template <class T>
struct Promise : PromiseBase {
  Task<T> get_return_object(std::source_location made = std::source_location::current());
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
  Task<> get_return_object(std::source_location made = std::source_location::current());
  void return_void() noexcept {}
  void take() const { rethrow_failure(); }
};

[[noreturn]] void throw_spent_task();

class Fiber;

/// Work that can usually be done without waiting, and so without the cost of a coroutine frame. A
/// `Task<>` can hold it in place of one.
class Deferred {
 public:
  virtual ~Deferred() = default;
  /// Takes over the object. Gives an empty task if that was all, and otherwise a coroutine.
  virtual Task<> start() = 0;
  /// For the report that it was never awaited.
  virtual std::string describe() const = 0;
};

/// Destroy a task that has failed or never began, and report the latter.
void discard(std::coroutine_handle<> frame, std::source_location origin) noexcept;
void discard(Deferred* work) noexcept;
/// g++ 12 has made both branches of a `?:` in a `co_await`, and will destroy the other one next.
void excuse_other_branch() noexcept;
/// While this lives, its thread drops tasks on purpose.
struct Discarding {
  Discarding() noexcept;
  Discarding(const Discarding&) = delete;
  Discarding& operator=(const Discarding&) = delete;
  ~Discarding();
};

}  // namespace detail

/// A coroutine that gives a T. It does nothing until it is awaited, and is awaited once. Its
/// exception, if any, comes out of the `co_await`. What it refers to must outlive that await. One
/// that is destroyed without being awaited is reported in the log.
template <class T>
class [[nodiscard]] Task {
 public:
  using promise_type = detail::Promise<T>;
  using value_type = T;

  /// An empty task, which must not be awaited.
  Task() = default;
  explicit Task(detail::Deferred* work) noexcept
    requires std::is_void_v<T>
      : deferred_(work) {}
  Task(Task&& other) noexcept { swap(*other.original_); }
  Task& operator=(Task&& other) noexcept {
    Task(std::move(other)).swap(*this);
    return *this;
  }
  ~Task() {
    if (original_ != this) [[unlikely]] {
      detail::excuse_other_branch();
      return;
    }
    if (frame_) {
      if (frame_.done() && !frame_.promise().failure) [[likely]] {
        frame_.destroy();
      } else {
        detail::discard(frame_, frame_.promise().origin);
      }
    }
    if (deferred_ != nullptr) detail::discard(deferred_);
  }

  explicit operator bool() const noexcept { return frame_ || deferred_ != nullptr; }

  auto operator co_await() const noexcept { return Awaiter{*original_}; }

 private:
  using Frame = std::coroutine_handle<promise_type>;
  friend promise_type;
  friend detail::Fiber;

  // The child runs as a plain call, and the parent suspends only if the child did. So a loop of
  // awaits that finish at once uses no stack, whether or not the compiler makes tail calls.
  struct Awaiter {
    const Task& task;

    [[gnu::always_inline]] bool await_ready() const {
      if (task.deferred_ != nullptr) {
        if constexpr (std::is_void_v<T>) {
          Task rest = std::exchange(task.deferred_, nullptr)->start();
          if (!rest.frame_) return true;
          std::swap(task.frame_, rest.frame_);
        }
      } else if (!task.frame_ || task.frame_.done() || task.frame_.promise().continuation)
          [[unlikely]] {
        detail::throw_spent_task();
      }
      task.frame_.resume();
      return task.frame_.done();
    }
    template <class Promise>
    void await_suspend(std::coroutine_handle<Promise> parent) const noexcept {
      static_assert(std::is_base_of_v<detail::PromiseBase, Promise>,
                    "rondo: only a Task can await a Task. The bridges into a rank are "
                    "rondo::Handle, and rondo::async_submit for Asio");
      task.frame_.promise().continuation = parent;
    }
    T await_resume() const {
      if constexpr (std::is_void_v<T>) {
        if (!task.frame_) return;
      }
      return task.frame_.promise().take();
    }
  };

  explicit Task(Frame frame) noexcept : frame_(frame) {}
  void swap(Task& other) noexcept {
    std::swap(frame_, other.frame_);
    std::swap(deferred_, other.deferred_);
  }

  mutable Frame frame_;
  mutable detail::Deferred* deferred_ = nullptr;
  // In `co_await (flag ? one() : other())`, g++ 12 copies the task bit by bit, uses the copy, and
  // destroys both. This tells the copy from the original, which alone owns the frame.
  Task* original_ = this;
};

namespace detail {

[[noreturn]] void throw_miscompiled(std::source_location origin);

template <class Promise>
std::coroutine_handle<Promise> frame_of(Promise& promise, std::source_location made) {
  promise.origin = made;
  const auto frame = std::coroutine_handle<Promise>::from_promise(promise);
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  // A miscompiled frame has a field before its header, so that the body would not run.
  if (reinterpret_cast<std::uintptr_t>(frame.address()) % __STDCPP_DEFAULT_NEW_ALIGNMENT__ != 0)
    throw_miscompiled(made);
#endif
  return frame;
}

template <class T>
Task<T> Promise<T>::get_return_object(std::source_location made) {
  return Task<T>(frame_of(*this, made));
}
inline Task<> Promise<void>::get_return_object(std::source_location made) {
  return Task<>(frame_of(*this, made));
}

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
