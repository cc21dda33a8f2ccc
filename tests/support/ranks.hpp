#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/options.hpp>
#include <rondo/runtime/result.hpp>

#include <functional>
#include <string>
#include <vector>

namespace rondo::test {

/// Every transport: `GENERATE(from_range(transports()))`.
std::vector<std::string> transports();

/// Runs `app` on that many ranks inside this process, and rethrows the first failure. `transport`
/// is one of `transports()`. All ranks share this thread, so `app` may use Catch2's assertions.
void on_ranks(const std::string& transport, int ranks, const App& app, Options shared = {});
/// The same for real ranks that act as if they were on these nodes, or that have these options.
void on_nodes(const std::vector<int>& nodes, const App& app);
void on_one_loop(const std::vector<Options>& job, const App& app);

/// As the fabric is only between nodes.
void put_on_own_nodes(std::vector<Options>& job);

/// The error that `action` throws. Throws if there is none.
Error error_of(const std::function<void()>& action);

template <class T>
Task<Error> error_of(Task<T> task) {
  const Result<T> result = co_await attempt(std::move(task));
  if (result) throw std::logic_error("the task was expected to fail, and did not");
  co_return result.error();
}

}  // namespace rondo::test
