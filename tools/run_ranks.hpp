#pragma once
#include <rondo/rondo.hpp>
#include <rondo/tools/job_options.hpp>

#include <utility>

namespace rondo::tools {

/// Runs APP, a callable from `Rank&` to `Task<>`, on every rank, and returns the exit code. With -n
/// the command starts those ranks; without, it is one rank of the job that started it.
template <class App>
int run_ranks(const JobOptions& job, App app) {
  if (const std::optional<int> code = job.launch()) return *code;
  return rondo::run(std::move(app));
}

}  // namespace rondo::tools
