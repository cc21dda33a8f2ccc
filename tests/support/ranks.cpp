#include "support/ranks.hpp"

#include <rondo/runtime/async_run.hpp>
#include <rondo/runtime/simulate.hpp>

#include <asio/io_context.hpp>

#include "fabric/providers.hpp"

namespace rondo::test {

std::vector<std::string> transports() {
  std::vector<std::string> names{"sim", "shm", "tcp"};
  for (const std::string& provider : fabric_providers()) names.push_back("fabric:" + provider);
  return names;
}

void on_one_loop(const std::vector<Options>& job, const App& app) {
  asio::io_context io;
  std::exception_ptr first;
  std::size_t running = job.size();
  for (const Options& options : job) {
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

void on_ranks(const std::string& transport, int ranks, const App& app, Options shared) {
  if (transport == "sim") {
    simulate({.ranks = ranks, .timeout = shared.timeout.value_or(SimOptions().timeout)}, app);
    return;
  }
  shared.transport = transport == "shm" ? Transport::shm : Transport::tcp;
  if (transport.starts_with("fabric:")) {
    use_provider(transport.substr(transport.find(':') + 1));
    shared.transport = Transport::fabric;
  }
  std::vector<Options> job = local_job(ranks, shared);
  if (shared.transport == Transport::fabric) put_on_own_nodes(job);
  on_one_loop(job, app);
}

void put_on_own_nodes(std::vector<Options>& job) {
  for (std::size_t rank = 0; rank < job.size(); ++rank) job[rank].node = std::to_string(rank);
}

void on_nodes(const std::vector<int>& nodes, const App& app) {
  std::vector<Options> job = local_job(static_cast<int>(nodes.size()));
  for (std::size_t rank = 0; rank < nodes.size(); ++rank)
    job[rank].node = std::to_string(nodes[rank]);
  on_one_loop(job, app);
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
