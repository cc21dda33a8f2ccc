#include <rondo/runtime/runtime.hpp>
#include <rondo/topology/topology.hpp>

#include <sched.h>
#include <nlohmann/json.hpp>

#include <fstream>
#include <numeric>
#include <random>
#include <set>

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

TEST_CASE("any subgroup of any layout is described as a comparison of all its pairs would") {
  std::mt19937 chance(5);
  for (int round = 0; round < 200; ++round) {
    std::vector<int> layout(1 + chance() % 9);
    for (int& node : layout) node = static_cast<int>(chance() % 4);
    std::vector<int> members(layout.size());
    std::iota(members.begin(), members.end(), 0);
    std::ranges::shuffle(members, chance);
    members.resize(1 + chance() % members.size());
    CAPTURE(layout, members);
    const Topology topology = simulated(layout, members);

    std::vector<std::pair<int, int>> map;  // Of (leader, rank).
    std::set<std::size_t> sizes;
    for (int rank = 0; rank < std::ssize(members); ++rank) {
      std::vector<int> local;
      for (int other = 0; other < std::ssize(members); ++other) {
        if (layout[members[other]] == layout[members[rank]]) local.push_back(other);
      }
      CHECK(topology.local_group(rank) == local);
      map.emplace_back(local[0], rank);
      sizes.insert(local.size());
    }
    CHECK(topology.balanced == (sizes.size() == 1));
    CHECK(topology.consecutive == std::ranges::is_sorted(map));
    std::ranges::sort(map);
    CHECK(std::ranges::equal(topology.ranks_by_node(), map, {}, {}, &std::pair<int, int>::second));
  }
}

TEST_CASE("the transport of two ranks is that of their nodes") {
  on_nodes({0, 1, 0}, [](Rank& rank) -> Task<> {
    const std::vector members{1, 2, 0};
    const auto topology = co_await topology_of(rank, members);
    CHECK(topology->transport(1, 2) == "shm");
    CHECK(topology->transport(0, 2) == "tcp");
  });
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

  const std::string host = lines_of(run_process({"uname", "-n"}).out).at(0);
  CHECK(json["hosts"] == std::vector(4, host));

  const std::string cpu = std::to_string(::sched_getcpu());
  const std::string seat = ": " + host + ", CPUs " + cpu;
  const auto tree = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"taskset", "-c", cpu, program("rondo"), "topology"});
    return lines_of(run_process(options).out);
  };
  CHECK(tree({"-n", "4", "--nodes", "0,1,0,2"}) == std::vector<std::string>{
                                                       "4 ranks on 3 nodes (unbalanced, scattered)",
                                                       "├─ node 0, linked by shm",
                                                       "│  ├─ rank 0 (leader)" + seat,
                                                       "│  └─ rank 2" + seat,
                                                       "├─ node 1",
                                                       "│  └─ rank 1 (leader)" + seat,
                                                       "└─ node 2",
                                                       "   └─ rank 3 (leader)" + seat,
                                                       "node 0 to nodes 1-2: tcp",
                                                       "node 1 to node 2: tcp",
                                                   });
  CHECK(tree({}) ==
        std::vector<std::string>{"1 rank on 1 node", "└─ node 0", "   └─ rank 0 (leader)" + seat});
}

}  // namespace
}  // namespace rondo::test
