#include <rondo/collectives/communicator.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/tools/run_ranks.hpp>

#include <unistd.h>
#include <nlohmann/json.hpp>

#include <array>
#include <climits>
#include <cstdio>
#include <fstream>

namespace rondo::tools {
namespace {

/// Where one rank runs.
struct Seat {
  std::array<char, HOST_NAME_MAX + 1> host{};
  std::array<char, 1024> cpus{};  ///< As the kernel lists them, such as 0-3,8.
};

Seat own_seat() {
  Seat seat;
  ::gethostname(seat.host.data(), seat.host.size() - 1);
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "Cpus_allowed_list:") continue;
  if (status >> word) word.copy(seat.cpus.data(), seat.cpus.size() - 1);
  return seat;
}

std::string topology_as_json(const Topology& topology, const std::vector<Seat>& seats) {
  nlohmann::ordered_json json{
      {"nodes", topology.nodes},
      {"balanced", topology.balanced},
      {"consecutive", topology.consecutive},
      {"ranks", topology.node_of.size()},
      {"leaders", topology.leaders},
      {"within_node", topology.within_node},
      {"between_nodes", topology.between_nodes},
  };
  for (const Seat& seat : seats) {
    json["hosts"].push_back(seat.host.data());
    json["cpus"].push_back(seat.cpus.data());
  }
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string topology_as_tree(const Topology& topology, const std::vector<Seat>& seats) {
  std::vector<std::string> remarks;
  for (const Seat& seat : seats) {
    remarks.push_back(std::string(seat.host.data()) + ", CPUs " + seat.cpus.data());
  }
  return to_string(topology, remarks);
}

Task<> show_topology(Rank& rank, bool json) {
  const Communicator world = co_await Communicator::world(rank);
  std::vector<Seat> seats(world.size());
  seats[world.rank()] = own_seat();
  co_await world.allgather(std::span(seats).subspan(world.rank(), 1), seats);
  if (rank.id() != 0) co_return;
  const auto write = json ? topology_as_json : topology_as_tree;
  std::fputs(write(world.topology(), seats).c_str(), stdout);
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
    return run_ranks(job, [this](Rank& rank) { return show_topology(rank, json); });
  }
};
const Subcommand<ShowTopology> topology_command("topology",
                                                "Show where ranks sit, and what links them");

}  // namespace
}  // namespace rondo::tools
