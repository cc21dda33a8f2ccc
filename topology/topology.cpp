#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/topology/topology.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rondo {
namespace {

/// The topologies that someone still holds, by their members.
struct TopologyCache : std::map<std::vector<int>, std::weak_ptr<const Topology>> {};

std::shared_ptr<const Topology> build(const detail::PeerTable& peers,
                                      const std::vector<int>& members) {
  std::vector<int> job_nodes;
  job_nodes.reserve(members.size());
  for (const int member : members) job_nodes.push_back(peers.node_of(member));
  detail::JobLayout own;
  own.place(job_nodes);

  auto topology = std::make_shared<Topology>();
  topology->node_of = std::move(own.node_of);
  topology->nodes.resize(own.nodes);
  for (int rank = 0; rank < std::ssize(members); ++rank) {
    topology->nodes[topology->node_of[rank]].push_back(rank);
  }
  for (const std::vector<int>& local : topology->nodes) {
    topology->leaders.push_back(local.front());
    topology->balanced &= local.size() == topology->nodes.front().size();
    topology->consecutive &= local.back() - local.front() + 1 == std::ssize(local);
  }
  topology->within_node = peers.layout->within_node;
  topology->between_nodes = peers.layout->between_nodes;
  return topology;
}

void check(const std::vector<int>& members, int job_size) {
  if (members.empty()) throw Error(Code::invalid_argument, "a group needs at least one rank");
  std::vector<bool> seen(job_size);
  for (const int member : members) {
    if (member < 0 || member >= job_size) {
      throw Error(Code::invalid_argument,
                  fmt::format("there is no rank {} in a job of {}", member, job_size));
    }
    if (seen[member]) {
      throw Error(Code::invalid_argument, fmt::format("rank {} is in the group twice", member));
    }
    seen[member] = true;
  }
}

std::string counted(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::shared_ptr<const Topology> detail::topology_in(const PeerTable& peers,
                                                    const std::vector<int>& members) {
  auto& cache = peers.layout->derived.get<TopologyCache>();
  std::erase_if(cache, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const Topology> topology = cache[members].lock();
  if (!topology) cache[members] = topology = build(peers, members);
  return topology;
}

Task<std::shared_ptr<const Topology>> topology_of(Rank& /*rank*/, std::vector<int> members) {
  check(members, detail::Loop::current().engine().numbered);
  co_return detail::topology_in(detail::Network::current().peers, members);
}

std::vector<int> Topology::ranks_by_node() const {
  std::vector<int> ranks;
  ranks.reserve(node_of.size());
  for (const std::vector<int>& local : nodes) ranks.insert(ranks.end(), local.begin(), local.end());
  return ranks;
}

std::string to_string(const Topology& topology, const std::vector<std::string>& remarks) {
  const std::size_t nodes = topology.nodes.size();
  std::string text =
      fmt::format("{} on {}", counted(topology.node_of.size(), "rank"), counted(nodes, "node"));
  if (nodes > 1) {
    text += fmt::format(" ({}, {})", topology.balanced ? "balanced" : "unbalanced",
                        topology.consecutive ? "consecutive" : "scattered");
  }
  for (std::size_t node = 0; node < nodes; ++node) {
    const std::vector<int>& local = topology.nodes[node];
    const bool last = node + 1 == nodes;
    text += fmt::format("\n{} node {}", last ? "└─" : "├─", node);
    if (local.size() > 1) text += fmt::format(", linked by {}", topology.within_node);
    for (const int rank : local) {
      text +=
          fmt::format("\n{}  {} rank {}{}", last ? " " : "│", rank == local.back() ? "└─" : "├─",
                      rank, rank == local.front() ? " (leader)" : "");
      if (!remarks.empty()) text += ": " + remarks.at(rank);
    }
  }
  for (std::size_t node = 0; node + 1 < nodes; ++node) {
    const std::string others = node + 2 == nodes ? fmt::format("node {}", node + 1)
                                                 : fmt::format("nodes {}-{}", node + 1, nodes - 1);
    text += fmt::format("\nnode {} to {}: {}", node, others, topology.between_nodes);
  }
  return text + '\n';
}

}  // namespace rondo
