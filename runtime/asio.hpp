#pragma once
#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/transport/reactor.hpp>

#include <asio/cancellation_signal.hpp>
#include <asio/error.hpp>

#include <optional>
#include <system_error>
#include <tuple>

// A rank's tasks and Asio's operations can each await the other.

namespace rondo {

/// The executor on which the rank runs, for sockets and timers of your own. Throws
/// `Code::invalid_argument` in a simulation and in a `PolledRank`, where they could not run.
asio::any_io_executor executor_of(Rank& rank);

struct UseTask {};
/// The completion token that makes an Asio operation a Task: `co_await timer.async_wait(use_task)`.
/// An error code is thrown as `std::system_error`. Cancelling the task cancels the operation, and
/// then waits for it to end.
inline constexpr UseTask use_task;

/// As `Handle::submit`, but completes through an Asio token, with `void(std::exception_ptr, T)` or
/// `void(std::exception_ptr)`. After a failure the T is a default one. The handler runs on its own
/// executor, or else on `fallback`.
template <std::invocable<Rank&> Job, class Token>
auto async_submit(const asio::any_io_executor& fallback, const Handle& handle, Job job,
                  Token&& token) {
  using T = detail::JobResult<Job>;
  using Signature = std::conditional_t<std::is_void_v<T>, void(std::exception_ptr),
                                       void(std::exception_ptr, detail::Value<T>)>;
  const auto start = [fallback, handle](auto handler, Job work) {
    const auto complete = detail::completion(std::move(handler), fallback);
    detail::submit_job(inbox_of(handle), std::move(work),
                       [complete](const std::exception_ptr& failure, [[maybe_unused]] auto& value) {
                         if constexpr (std::is_void_v<T>) {
                           complete(failure);
                         } else {
                           complete(failure, failure ? T() : std::move(*value));
                         }
                       });
  };
  return asio::async_initiate<Token, Signature>(start, token, std::move(job));
}

namespace detail {

/// An operation in flight. It lives in the frame of the task that waits for it.
class AsioOperation {
 public:
  AsioOperation();
  Task<> finished();
  void finish();
  static void raise(const asio::error_code& error);
  static void raise(const std::exception_ptr& failure);

  Reactor& reactor;
  asio::cancellation_signal signal;

 private:
  class Pending;
  WaitQueue done_;
  bool finished_ = false;
};

template <class... Args>
struct AsioHandler {
  using executor_type = asio::any_io_executor;
  using cancellation_slot_type = asio::cancellation_slot;
  executor_type get_executor() const noexcept { return executor; }
  cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

  void operator()(Args... args) const {
    outcome->emplace(std::move(args)...);
    operation->finish();
  }

  executor_type executor;
  cancellation_slot_type slot;
  AsioOperation* operation;
  std::optional<std::tuple<Args...>>* outcome;
};

template <class... T>
auto asio_values(T... values) {
  if constexpr (sizeof...(T) == 1) {
    return (std::move(values), ...);
  } else if constexpr (sizeof...(T) > 1) {
    return std::tuple(std::move(values)...);
  }
}
template <class Failure, class... T>
  requires std::same_as<Failure, asio::error_code> || std::same_as<Failure, std::exception_ptr>
auto asio_values(Failure failure, T... values) {
  AsioOperation::raise(failure);
  return asio_values(std::move(values)...);
}

}  // namespace detail
}  // namespace rondo

template <class Ignored, class... Args>
struct asio::async_result<rondo::UseTask, Ignored(Args...)> {
  using Value = decltype(rondo::detail::asio_values(std::declval<std::decay_t<Args>>()...));
  using return_type = rondo::Task<Value>;

  template <class Start, class... StartArgs>
  static return_type initiate(Start start, rondo::UseTask /*token*/, StartArgs... arguments) {
    rondo::detail::AsioOperation operation;
    std::optional<std::tuple<std::decay_t<Args>...>> outcome;
    std::move(start)(
        rondo::detail::AsioHandler<std::decay_t<Args>...>{
            operation.reactor.executor(), operation.signal.slot(), &operation, &outcome},
        std::move(arguments)...);
    co_await operation.finished();
    co_return std::apply(
        [](auto&... values) { return rondo::detail::asio_values(std::move(values)...); }, *outcome);
  }
};
