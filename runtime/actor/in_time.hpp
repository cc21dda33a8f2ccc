#pragma once
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {

/// A message to `rank` has no timeout of its own. This gives it that of the job's collectives.
template <class T>
Task<T> in_time(int rank, const char* activity, Task<T> call) {
  const Duration limit = Loop::current().engine().limits.timeout;
  try {
    co_return co_await timeout(limit, std::move(call));
  } catch (const Error& error) {
    if (error.code() != Code::timeout || !error.ranks().empty()) throw;
    throw Error(Code::timeout,
                fmt::format("rank {} is late in {}: {}", rank, activity, error.what()), {rank});
  }
}

}  // namespace rondo::detail
