#pragma once
#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/host/foreign_operation.hpp>

#include <asio/cancellation_signal.hpp>
#include <asio/error.hpp>

#include <optional>
#include <system_error>
#include <tuple>

// A rank's tasks and Asio's operations can each await the other.

namespace rondo {
namespace detail {

/// From the start of a program that has any use of this, its ranks run on its own Asio.
template <class Context>
inline const IoContext::Offer context_offer(&Context::make);

template <class Native = asio::any_io_executor>
Native shared_asio_executor() {
  static_cast<void>(&context_offer<AsioContext<Native>>);
  const auto* executor = dynamic_cast<const AsioExecutor<Native>*>(&shared_executor());
  if (executor == nullptr) {
    throw Error(Code::invalid_argument,
                "this rank runs on another copy of Asio; load the code that shares its executor "
                "before the rank starts, and build all such code with one version of Asio");
  }
  return executor->native;
}

}  // namespace detail

/// The executor on which the rank runs, for sockets and timers of your own. Throws
/// `Code::invalid_argument` in a simulation and in a `PolledRank`, where they could not run.
template <class = void>
asio::any_io_executor executor_of(Rank& /*rank*/) {
  return detail::shared_asio_executor<>();
}

struct UseTask {};
/// The completion token that makes an Asio operation a Task: `co_await timer.async_wait(use_task)`.
/// An error code is thrown as `std::system_error`. Cancelling the task cancels the operation, and
/// then waits for it to end.
/// The operation starts when the task is awaited. If Asio destroys the operation without completing
/// it, the task gets `Code::stopped`.
inline constexpr UseTask use_task;

/// As `Handle::submit`, but completes through an Asio token, with `void(std::exception_ptr, T)` or
/// `void(std::exception_ptr)`. After a failure the T is a default one. It completes by way of
/// `executor`, which must be running. The token cannot cancel the job.
template <detail::Callable<Rank&> Arg, class Token>
auto async_submit(const asio::any_io_executor& executor, const Handle& handle, Arg&& job,
                  Token&& token) {
  using Job = detail::Passed<Arg>;
  using T = detail::JobResult<Job>;
  using Signature = std::conditional_t<std::is_void_v<T>, void(std::exception_ptr),
                                       void(std::exception_ptr, detail::Value<T>)>;
  const auto start = [executor, handle](auto handler, Job work) {
    const auto complete = detail::completion(std::move(handler), executor);
    detail::submit_job(calls_of(handle), std::move(work),
                       [complete](const std::exception_ptr& failure, [[maybe_unused]] auto& value) {
                         if constexpr (std::is_void_v<T>) {
                           complete(failure);
                         } else {
                           complete(failure, failure ? T() : std::move(*value));
                         }
                       });
  };
  return asio::async_initiate<Token, Signature>(start, token, detail::take(std::forward<Arg>(job)));
}

namespace detail {

struct AsioOperation final : ForeignOperation {
  void cancel() override { signal.emit(asio::cancellation_type::terminal); }
  asio::cancellation_signal signal;
};

inline void raise_asio_failure(const asio::error_code& error) {
  if (error == asio::error::operation_aborted) throw_if_cancelled();
  if (error) throw std::system_error(error);
}

inline void raise_asio_failure(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::system_error& error) {
    if (error.code() == asio::error::operation_aborted) raise_asio_failure(error.code());
    throw;
  }
}

template <class... Args>
struct AsioHandler {
  using executor_type = asio::any_io_executor;
  using cancellation_slot_type = asio::cancellation_slot;
  executor_type get_executor() const noexcept { return executor; }
  cancellation_slot_type get_cancellation_slot() const noexcept { return slot; }

  void operator()(Args... args) {
    outcome->emplace(std::move(args)...);
    claim.finish();
  }

  AsioOperation::Claim claim;
  executor_type executor;
  cancellation_slot_type slot;
  std::optional<std::tuple<Args...>>* outcome;
};

inline void asio_pack() {}
template <class T>
T asio_pack(T value) {
  return value;
}
template <class First, class Second, class... Rest>
std::tuple<First, Second, Rest...> asio_pack(First first, Second second, Rest... rest) {
  return {std::move(first), std::move(second), std::move(rest)...};
}
/// What awaiting an operation gives. Only a failure in the first place is thrown.
inline void asio_values() {}
template <class First, class... Rest>
auto asio_values(First first, Rest... rest) {
  if constexpr (std::same_as<First, asio::error_code> || std::same_as<First, std::exception_ptr>) {
    raise_asio_failure(first);
    return asio_pack(std::move(rest)...);
  } else {
    return asio_pack(std::move(first), std::move(rest)...);
  }
}

}  // namespace detail
}  // namespace rondo

template <class Ignored, class... Args>
struct asio::async_result<rondo::UseTask, Ignored(Args...)> {
  using Value = decltype(rondo::detail::asio_values(std::declval<std::decay_t<Args>>()...));
  using return_type = rondo::Task<Value>;

  template <class Start, class... StartArgs>
  static return_type initiate(Start start, rondo::UseTask /*token*/, StartArgs... arguments) {
    using rondo::detail::AsioOperation;
    using Native =
        std::conditional_t<true, asio::any_io_executor, Start>;  // Only where it is used.
    const Native executor = rondo::detail::shared_asio_executor<Native>();
    rondo::detail::throw_if_cancelled();
    const auto operation = std::make_shared<AsioOperation>();
    std::optional<std::tuple<std::decay_t<Args>...>> outcome;
    std::move(start)(
        rondo::detail::AsioHandler<std::decay_t<Args>...>{AsioOperation::Claim(operation), executor,
                                                          operation->signal.slot(), &outcome},
        std::move(arguments)...);
    co_await operation->finished();
    co_return std::apply(
        [](auto&... values) { return rondo::detail::asio_values(std::move(values)...); }, *outcome);
  }
};
