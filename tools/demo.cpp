// The demo is examples/pagerank, a program of its own beside this one.
#include <rondo/tools/job_options.hpp>
#include <rondo/tools/program_beside.hpp>

namespace rondo::tools {
namespace {

struct Demo {
  detail::Job job{.ranks = 4};
  std::string edges;

  void declare(Command& command) {
    command.option("EDGES", edges, "An edge list; without one, the ranks make up a graph");
    declare_layout(command, job);
    command.example("rondo demo", "Four ranks, on a graph of their own");
    command.example("rondo demo -n 2 edges.csv", "Two ranks, on yours");
  }
  int run() {
    job.command = {program_beside("rondo-demo")};
    if (!edges.empty()) job.command.push_back(edges.starts_with('-') ? "./" + edges : edges);
    return check_and_launch(job);
  }
};
const Subcommand<Demo> demo_command("demo",
                                    "Partition a graph over some ranks, and rank its nodes");

}  // namespace
}  // namespace rondo::tools
