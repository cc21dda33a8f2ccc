#pragma once
#include <rondo/runtime/task.hpp>

#include <memory>
#include <string>
#include <vector>

namespace rondo {

class Rank;

/// Where the members of a group sit. Ranks here are the group's own, counted from 0.
struct Topology {
  /// Each node's ranks in rising order: its local group, with the leader first. Nodes are in the
  /// order of their leaders.
  std::vector<std::vector<int>> nodes;
  /// For each rank, its place in `nodes`.
  std::vector<int> node_of;
  /// The upper group: one rank for each node.
  std::vector<int> leaders;
  /// Whether all nodes hold equally many ranks.
  bool balanced = true;
  /// Whether each node's ranks follow one another.
  bool consecutive = true;
  /// The transports: "shm", "tcp", "fabric" or "sim".
  std::string within_node;
  std::string between_nodes;

  const std::vector<int>& local_group(int rank) const { return nodes.at(node_of.at(rank)); }
  int leader_of(int rank) const { return local_group(rank).front(); }
  /// The transport between two ranks. Like the two above, it throws `std::out_of_range` for a rank
  /// that is not in the group.
  const std::string& transport(int a, int b) const {
    return node_of.at(a) == node_of.at(b) ? within_node : between_nodes;
  }
  /// All ranks, node by node, which is the order in which leaders gather their data. It is rank
  /// order just when the layout is consecutive.
  std::vector<int> ranks_by_node() const;
};

/// A tree of nodes and ranks, and then the transport between each pair of nodes, in several lines.
/// `remarks` is empty, or has some words to put beside each rank.
std::string to_string(const Topology& topology, const std::vector<std::string>& remarks = {});

/// Describes the group whose rank `i` is the job's rank `members[i]`.
/// It needs no other rank, so any may call it alone. While anyone on this rank holds the answer,
/// the same list gives that very object. Throws `Code::invalid_argument` for a list that is empty,
/// repeats a rank, or names one that does not exist.
Task<std::shared_ptr<const Topology>> topology_of(Rank& rank, std::vector<int> members);

namespace detail {

class PeerTable;
std::shared_ptr<const Topology> topology_in(const PeerTable& peers,
                                            const std::vector<int>& members);

}  // namespace detail
}  // namespace rondo
