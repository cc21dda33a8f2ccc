#pragma once
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/task.hpp>

#include <utility>
#include <variant>

namespace rondo {

/// A value or the Error that took its place. It is true when it holds the value.
template <class T = void>
class [[nodiscard]] Result {
 public:
  Result() = default;
  explicit Result(detail::Value<T> value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(std::in_place_type_t<Error> /*tag*/, Error error)
      : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const noexcept { return state_.index() == 0; }

  /// The value. Throws the error if there is one.
  detail::Value<T>& value() & {
    return const_cast<detail::Value<T>&>(std::as_const(*this).value());
  }
  detail::Value<T>&& value() && { return std::move(value()); }
  const detail::Value<T>& value() const& {
    if (!*this) throw Error(error());
    return std::get<0>(state_);
  }
  // The same, as for `std::optional`.
  detail::Value<T>& operator*() & { return value(); }
  detail::Value<T>&& operator*() && { return std::move(value()); }
  const detail::Value<T>& operator*() const& { return value(); }
  detail::Value<T>* operator->() { return std::addressof(value()); }
  const detail::Value<T>* operator->() const { return std::addressof(value()); }

  /// The error. Throws `std::bad_variant_access` if there is none.
  const Error& error() const { return std::get<1>(state_); }

 private:
  std::variant<detail::Value<T>, Error> state_;
};

namespace detail {
bool this_task_is_cancelled() noexcept;
void throw_if_cancelled();
}  // namespace detail

/// Awaits `task` and gives its failure as a value. Only the caller's own cancellation still throws,
/// so that a retry loop cannot outlive its owner.
template <class T>
Task<Result<T>> attempt(Task<T> task) {
  try {
    if constexpr (std::is_void_v<T>) {
      co_await task;
      co_return Result<T>();
    } else {
      T value = co_await task;
      co_return Result<T>(std::move(value));
    }
  } catch (...) {
    Error error = detail::to_error(std::current_exception());
    if (error.code() == Code::cancelled && detail::this_task_is_cancelled()) throw;
    co_return Result<T>(std::in_place_type<Error>, std::move(error));
  }
}

}  // namespace rondo
