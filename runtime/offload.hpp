#pragma once
#include <rondo/runtime/moved.hpp>
#include <rondo/runtime/task.hpp>

#include <functional>

namespace rondo {
namespace detail {

Task<> run_off_loop(std::function<void()> job);

template <class Job, class T = std::invoke_result_t<Job&>>
Task<T> offload_kept(Job job) {
  if constexpr (std::is_void_v<T>) {
    co_await run_off_loop(std::ref(job));
  } else {
    std::optional<T> value;
    const auto keep = [&] { value.emplace(job()); };
    co_await run_off_loop(std::cref(keep));
    co_return std::move(*value);
  }
}

}  // namespace detail

/// Calls `job` on another thread, so that it may block, and gives its value or its exception. The
/// rank goes on meanwhile, and `job` must not use it. Cancellation cannot interrupt a job: it is
/// waited for. In a simulation it runs on the one thread, at a moment that the seed picks.
/// At most 64 jobs run at once.
template <detail::Callable Job>
Task<std::invoke_result_t<detail::Passed<Job>&>> offload(Job&& job) {
  return detail::offload_kept(detail::take(std::forward<Job>(job)));
}

}  // namespace rondo
