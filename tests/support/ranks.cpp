#include "support/ranks.hpp"

#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/simulate.hpp>

#include <asio/io_context.hpp>

namespace rondo::test {

std::vector<std::string> transports() { return {"sim", "shm", "tcp"}; }

void on_ranks(const std::string& transport, int ranks, const App& app, Options shared) {
  if (transport == "sim") {
    simulate({.ranks = ranks, .timeout = shared.timeout.value_or(SimOptions().timeout)}, app);
    return;
  }
  shared.transport = transport == "shm" ? Transport::shm : Transport::tcp;
  asio::io_context io;
  std::exception_ptr first;
  int running = ranks;
  for (const Options& options : local_job(ranks, shared)) {
    async_run(io.get_executor(), app, options, [&](const std::exception_ptr& failure) {
      if (!first) first = failure;
      --running;
    });
  }
  io.run_for(std::chrono::minutes(2));
  if (first) std::rethrow_exception(first);
  if (running > 0 || !io.stopped())
    throw std::runtime_error("the ranks did not end, or left work behind");
}

Error error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("the action was expected to throw a rondo::Error, and did not");
}

}  // namespace rondo::test
