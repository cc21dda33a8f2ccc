#pragma once
#include <rondo/runtime/task.hpp>

#include <concepts>
#include <functional>

namespace rondo {
namespace detail {
Task<> run_off_loop(std::function<void()> job);
}  // namespace detail

/// Calls `job` on another thread, so that it may block, and gives its value or its exception. The
/// rank goes on meanwhile, and `job` must not use it. Cancellation cannot interrupt a job: it is
/// waited for. In a simulation it runs on the one thread, at a moment that the seed picks.
///
/// On g++ 12, name a lambda that owns something before passing it: `offload(std::move(job))`.
template <std::invocable Job>
Task<std::invoke_result_t<Job&>> offload(Job job) {
  using T = std::invoke_result_t<Job&>;
  if constexpr (std::is_void_v<T>) {
    co_await detail::run_off_loop(std::ref(job));
  } else {
    std::optional<T> value;
    const auto keep = [&] { value.emplace(job()); };
    co_await detail::run_off_loop(std::cref(keep));
    co_return std::move(*value);
  }
}

}  // namespace rondo
