#include <rondo/runtime/runtime.hpp>
#include <rondo/topology/topology.hpp>

#include <nlohmann/json.hpp>

#include <fstream>
#include <numeric>

#include "support/catch.hpp"
#include "support/process.hpp"
#include "support/ranks.hpp"

namespace rondo::test {
namespace {

using Nodes = std::vector<std::vector<int>>;

Topology simulated(const std::vector<int>& layout, const std::vector<int>& members) {
  std::vector<Topology> seen;
  simulate({.ranks = static_cast<int>(layout.size()), .nodes = layout}, [&](Rank& rank) -> Task<> {
    const auto topology = co_await topology_of(rank, members);
    const auto again = co_await topology_of(rank, members);
    CHECK(again == topology);
    seen.push_back(*topology);
  });
  for (const Topology& other : seen) CHECK(other.nodes == seen[0].nodes);
  return seen[0];
}

TEST_CASE("any layout gives its local groups and leaders") {
  const auto [layout, nodes, balanced, consecutive] =
      GENERATE(table<std::vector<int>, Nodes, bool, bool>({
          {{0}, {{0}}, true, true},
          {{0, 0, 1, 1}, {{0, 1}, {2, 3}}, true, true},
          {{0, 1, 0, 1}, {{0, 2}, {1, 3}}, true, false},
          {{0, 0, 0, 1}, {{0, 1, 2}, {3}}, false, true},
          {{9, 4, 9, 9, 7}, {{0, 2, 3}, {1}, {4}}, false, false},
      }));
  std::vector<int> everyone(layout.size());
  std::iota(everyone.begin(), everyone.end(), 0);
  const Topology topology = simulated(layout, everyone);
  CHECK(topology.nodes == nodes);
  CHECK(topology.balanced == balanced);
  CHECK(topology.consecutive == consecutive);
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    CHECK(topology.leaders[node] == nodes[node][0]);
    for (const int rank : nodes[node]) CHECK(topology.leader_of(rank) == nodes[node][0]);
  }
}

TEST_CASE("a subgroup is described in its own ranks") {
  const Topology topology = simulated({0, 1, 0, 1, 0}, {3, 1, 4});
  CHECK(topology.nodes == Nodes{{0, 1}, {2}});
  CHECK(topology.consecutive);
  CHECK_THAT(error_of([] { simulated({0, 0}, {1, 1}); }).what(),
             contains("rank 1 is in the group twice"));
  CHECK_THAT(error_of([] { simulated({0, 0}, {2}); }).what(), contains("no rank 2 in a job of 2"));
}

TEST_CASE("ranks on different nodes never share memory") {
  const auto mapped_links = [](const std::vector<int>& layout) {
    struct Echo {
      int handle(int value) { return value; }
    };
    int most = 0;
    int linked = 0;
    on_nodes(layout, [&](Rank& rank) -> Task<> {
      rank.spawn<Echo>(ActorOptions{.name = "echo"});
      static_cast<void>(co_await rank.lookup_group<Echo>("echo"));
      if (++linked == rank.size()) {
        std::ifstream maps("/proc/self/maps");
        for (std::string line; std::getline(maps, line);)
          most += line.find("memfd:rondo") != std::string::npos ? 1 : 0;
      }
      while (linked < rank.size()) co_await rank.sleep(std::chrono::milliseconds(1));
    });
    return most / 2;  // Each end maps it.
  };
  CHECK(mapped_links({0, 1, 2}) == 0);
  CHECK(mapped_links({0, 1, 0, 1}) == 2);
  CHECK(mapped_links({0, 0, 0}) == 3);
}

TEST_CASE("rondo topology shows the nodes of a real job") {
  const Finished job =
      run_process({program("rondo"), "topology", "-n", "4", "--nodes", "0,1,0,1", "--json"});
  REQUIRE(job.code == 0);
  const auto json = nlohmann::json::parse(job.out);
  CHECK(json["nodes"].get<Nodes>() == Nodes{{0, 2}, {1, 3}});
  CHECK(json["balanced"] == true);
  CHECK(json["consecutive"] == false);

  CHECK(run_process({program("rondo"), "topology", "-n", "4", "--nodes", "0,0,0,1"}).out ==
        "4 ranks on 2 nodes (unbalanced, consecutive), with tcp between nodes\n"
        "  node 0: ranks 0-2 over shm, led by 0\n"
        "  node 1: rank 3\n");
  CHECK(run_process({program("rondo"), "topology"}).out == "1 rank on 1 node\n  node 0: rank 0\n");
}

}  // namespace
}  // namespace rondo::test
