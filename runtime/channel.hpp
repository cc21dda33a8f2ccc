#pragma once
#include <rondo/runtime/actor/dispatch.hpp>
#include <rondo/runtime/task/semaphore.hpp>

#include <deque>
#include <optional>

namespace rondo {

/// A bounded queue between tasks of one rank, with any number of senders and receivers, who are
/// served in the order in which they wait. It must outlive their calls. A cancelled call has moved
/// no value, so `receive` is safe in `when_any` and under `timeout`.
template <class T>
class Channel {
 public:
  /// Throws `Code::invalid_argument` for a capacity of 0.
  explicit Channel(std::size_t capacity) : room_(capacity) {
    if (capacity == 0)
      throw Error(Code::invalid_argument, "a channel needs room for at least one value");
  }

  /// Makes a T of `args`, as `tell` does, and waits for room. Throws `Code::stopped` once closed.
  template <class... Args>
  Task<> send(Args&&... args) {
    detail::refuse_owning_temporaries<Args...>();
    return send_value(detail::construct<T>(detail::pass(std::forward<Args>(args))...));
  }
  /// Sends without waiting, or gives the value back if the channel is full or closed.
  template <class Arg = T>
  [[nodiscard]] std::optional<T> try_send(Arg&& arg) {
    detail::refuse_owning_temporaries<Arg>();
    T value = detail::pass(std::forward<Arg>(arg));
    if (closed() || !room_.try_take()) return std::optional<T>(std::move(value));
    push(std::move(value));
    return std::nullopt;
  }

  /// Waits for a value. Gives nothing once the channel is closed and empty.
  Task<std::optional<T>> receive() {
    const bool has_value =
        co_await filled_.take("a value from a channel", detail::Wait::Kind::input);
    co_return has_value ? pop() : std::nullopt;
  }
  /// The same without waiting, so it also gives nothing if the channel is only empty.
  std::optional<T> try_receive() { return filled_.try_take() ? pop() : std::nullopt; }

  /// Refuses further values. Those in the channel can still be received.
  void close() noexcept {
    room_.close();
    filled_.close();
  }
  bool closed() const noexcept { return room_.closed(); }

 private:
  Task<> send_value(T value) {
    co_await room_.take("room in a channel");
    if (closed()) throw Error(Code::stopped, "the channel is closed");
    push(std::move(value));
  }
  void push(T&& value) {
    values_.push_back(std::move(value));
    filled_.give();
  }
  std::optional<T> pop() {
    std::optional<T> value(std::move(values_.front()));
    values_.pop_front();
    room_.give();
    return value;
  }

  std::deque<T> values_;
  detail::Semaphore room_;
  detail::Semaphore filled_{0};
};

}  // namespace rondo
