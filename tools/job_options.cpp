#include <rondo/tools/job_options.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <limits>

namespace rondo::tools {
namespace {

constexpr int kMostRanks = 4096;
// A rank gets the arguments as they were typed, -n included, and this to say that it is a rank.
constexpr const char* kRelaunched = "--relaunched";

}  // namespace

Option& declare_layout(Command& command, detail::Job& job) {
  Option& ranks = command.option("-n", job.ranks, "How many ranks to start on this machine");
  command.option("--transport", job.transport, "How ranks talk; auto is shm in a node, else tcp")
      .choices({"auto", "shm", "tcp", "fabric"});
  command.option("--nodes", job.nodes, "Pretend that the ranks sit on these nodes, as in 0,0,1,1")
      .range(0, std::numeric_limits<int>::max())
      .value_name("LIST");
  command.option("--bind", job.bind, "Give each rank cores of its own, in one NUMA domain");
  return ranks.range(1, kMostRanks).value_name("N");
}

int check_and_launch(const detail::Job& job) {
  if (!job.nodes.empty() && std::ssize(job.nodes) != job.ranks) {
    throw UsageError(fmt::format("--nodes needs one entry for each rank: -n is {}, but it has {}",
                                 job.ranks, job.nodes.size()));
  }
  const bool many_nodes =
      std::ranges::adjacent_find(job.nodes, std::not_equal_to()) != job.nodes.end();
  if (job.transport == "shm" && many_nodes) {
    throw UsageError(
        "--transport shm cannot join ranks on different --nodes; use --transport auto or tcp");
  }
  return detail::launch(job);
}

void JobOptions::declare(Command& command) {
  declare_layout(command, job_).help += "; without it, join the job that started this process";
  command.option(kRelaunched, relaunched_, "").hidden();
  arguments_ = command.arguments;
}

std::optional<int> JobOptions::launch() const {
  if (relaunched_) return std::nullopt;
  if (job_.ranks == 0) {
    if (!job_.nodes.empty()) throw UsageError("--nodes needs -n");
    if (job_.bind) throw UsageError("--bind needs -n; ranks of another launcher are bound by that");
    if (!job_.transport.empty()) setenv("RONDO_TRANSPORT", job_.transport.c_str(), 1);
    return std::nullopt;
  }
  detail::Job job = job_;
  job.command = {std::filesystem::read_symlink("/proc/self/exe"), arguments_.front(), kRelaunched};
  job.command.insert(job.command.end(), arguments_.begin() + 1, arguments_.end());
  return check_and_launch(job);
}

}  // namespace rondo::tools
