#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/options.hpp>
#include <rondo/runtime/task/executor.hpp>

namespace rondo::detail {

/// Starts a rank on a host's executor. Before it does, `connect` gets a function that
/// cancels the rank from any thread.
void start_hosted(std::unique_ptr<Executor> executor, App app, const Options& options,
                  const std::function<void(std::function<void()>)>& connect,
                  std::function<void(std::exception_ptr)> done);

}  // namespace rondo::detail
