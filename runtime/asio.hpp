#pragma once
#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/handle.hpp>

#include <asio/cancellation_signal.hpp>
#include <asio/error.hpp>

#include <atomic>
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
/// `void(std::exception_ptr)`. After a failure the T is a default one. It completes by way of
/// `executor`, which must be running. The token cannot cancel the job.
template <std::invocable<Rank&> Job, class Token>
auto async_submit(const asio::any_io_executor& executor, const Handle& handle, Job job,
                  Token&& token) {
  using T = detail::JobResult<Job>;
  using Signature = std::conditional_t<std::is_void_v<T>, void(std::exception_ptr),
                                       void(std::exception_ptr, detail::Value<T>)>;
  const auto start = [executor, handle](auto handler, Job work) {
    const auto complete = detail::completion(std::move(handler), executor);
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

class Driver;

/// An operation in flight, which its handler and the task that waits for it share.
class AsioOperation {
 public:
  /// The handler's hold on the operation. It keeps the rank from being unwound while Asio may still
  /// use the task's memory, and tells the task if the handler is destroyed without being called.
  class Claim {
   public:
    explicit Claim(std::shared_ptr<AsioOperation> operation);
    Claim(Claim&& other) noexcept = default;
    ~Claim();
    /// Call it on the rank's executor.
    void finish();

   private:
    std::shared_ptr<Driver> driver_;
    std::shared_ptr<AsioOperation> operation_;
  };

  /// Throws if the calling task is cancelled, or its rank has no executor to share.
  AsioOperation();
  Task<> finished();
  static void raise(const asio::error_code& error);
  static void raise(const std::exception_ptr& failure);

  const asio::any_io_executor executor;
  asio::cancellation_signal signal;

 private:
  class Pending;
  enum class Stage : std::uint8_t { pending, finished, dropped };
  void reach(Stage stage);

  WaitQueue done_;
  Stage stage_ = Stage::pending;
  std::atomic<bool> handler_gone_ = false;  // Then `signal` leads to freed memory.
};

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
    AsioOperation::raise(first);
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
    const auto operation = std::make_shared<AsioOperation>();
    std::optional<std::tuple<std::decay_t<Args>...>> outcome;
    std::move(start)(
        rondo::detail::AsioHandler<std::decay_t<Args>...>{AsioOperation::Claim(operation),
                                                          operation->executor,
                                                          operation->signal.slot(), &outcome},
        std::move(arguments)...);
    co_await operation->finished();
    co_return std::apply(
        [](auto&... values) { return rondo::detail::asio_values(std::move(values)...); }, *outcome);
  }
};
