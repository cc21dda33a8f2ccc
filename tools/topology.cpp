#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <nlohmann/json.hpp>

#include <cstdio>

namespace rondo::tools {
namespace {

std::string to_json(const Topology& topology) {
  const nlohmann::ordered_json json{
      {"nodes", topology.nodes},
      {"balanced", topology.balanced},
      {"consecutive", topology.consecutive},
      {"ranks", topology.node_of.size()},
      {"leaders", topology.leaders},
      {"within_node", topology.within_node},
      {"between_nodes", topology.between_nodes},
  };
  return json.dump() + '\n';
}

Task<> show(Rank& rank, bool json) {
  const Communicator world = co_await Communicator::world(rank);
  co_await world.barrier();  // What is shown has then been seen to work.
  if (rank.id() != 0) co_return;
  std::fputs((json ? to_json(world.topology()) : to_string(world.topology())).c_str(), stdout);
}

struct ShowTopology {
  JobOptions job;
  bool json = false;

  void declare(Command& command) {
    command.option("--json", json, "Print JSON");
    job.declare(command);
    command.example("rondo topology -n 4 --nodes 0,1,0,1", "Four ranks, as if on two nodes");
    command.example("srun rondo topology", "The ranks of a job that another launcher starts");
  }
  int run() const {
    return run_ranks(job, [this](Rank& rank) { return show(rank, json); });
  }
};
const Subcommand<ShowTopology> registered("topology", "Show which ranks share a node");

}  // namespace
}  // namespace rondo::tools
