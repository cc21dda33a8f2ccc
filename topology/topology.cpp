#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/rank.hpp>
#include <rondo/topology/topology.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rondo {
namespace {

/// Knows where every rank sits, and so can describe any group.
///
/// To choose transports, the rendezvous has already told each rank every other's node. So leaders
/// need not gather and hand down their rank lists, and an answer cannot hang on a rank that is late
/// or dead.
class TopologyActor {
 public:
  struct Describe {
    std::vector<int> members;
  };

  explicit TopologyActor(std::shared_ptr<const detail::Layout> layout)
      : layout_(std::move(layout)) {}

  std::shared_ptr<const Topology> handle(const Describe& request) {
    std::erase_if(cache_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<const Topology> topology = cache_[request.members].lock();
    if (!topology) cache_[request.members] = topology = build(request.members);
    return topology;
  }

 private:
  std::shared_ptr<const Topology> build(const std::vector<int>& members) const {
    std::vector<int> job_nodes;
    job_nodes.reserve(members.size());
    for (const int member : members) job_nodes.push_back(layout_->node_of[member]);
    detail::Layout own;
    own.place(job_nodes);

    auto topology = std::make_shared<Topology>();
    topology->node_of = std::move(own.node_of);
    topology->nodes.resize(std::ranges::max(topology->node_of) + 1);
    for (int rank = 0; rank < std::ssize(members); ++rank) {
      topology->nodes[topology->node_of[rank]].push_back(rank);
    }
    for (const std::vector<int>& local : topology->nodes) {
      topology->leaders.push_back(local.front());
      topology->balanced &= local.size() == topology->nodes.front().size();
      topology->consecutive &= local.back() - local.front() + 1 == std::ssize(local);
    }
    topology->within_node = layout_->within_node;
    topology->between_nodes = layout_->between_nodes;
    return topology;
  }

  std::shared_ptr<const detail::Layout> layout_;
  std::map<std::vector<int>, std::weak_ptr<const Topology>> cache_;
};

struct TopologyService {
  explicit TopologyService(detail::Engine& engine)
      : actor(engine.rank().spawn<TopologyActor>(engine.layout)) {}
  ActorRef<TopologyActor> actor;
};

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

Task<std::shared_ptr<const Topology>> topology_of(Rank& rank, std::vector<int> members) {
  check(members, rank.size());
  const auto actor = detail::Loop::current().engine().service<TopologyService>().actor;
  co_return co_await actor.ask<TopologyActor::Describe>(std::move(members));
}

std::string to_string(const Topology& topology) {
  std::string text = fmt::format("{} on {}", counted(topology.node_of.size(), "rank"),
                                 counted(topology.nodes.size(), "node"));
  if (topology.nodes.size() > 1) {
    text += fmt::format(" ({}, {}), with {} between nodes",
                        topology.balanced ? "balanced" : "unbalanced",
                        topology.consecutive ? "consecutive" : "scattered", topology.between_nodes);
  }
  for (std::size_t node = 0; node < topology.nodes.size(); ++node) {
    const std::vector<int>& local = topology.nodes[node];
    text += fmt::format("\n  node {}: {}", node, detail::name_ranks(local));
    if (local.size() > 1)
      text += fmt::format(" over {}, led by {}", topology.within_node, local.front());
  }
  return text + '\n';
}

}  // namespace rondo
