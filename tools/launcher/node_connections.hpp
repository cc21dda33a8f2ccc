#pragma once
#include <rondo/runtime/join/local_secret.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/tools/launcher/coordinator.hpp>

#include <list>

namespace rondo::detail {

/// A node's part of a job, as node 0 deals it out.
struct NodeShare {
  int first_rank = 0;
  int size = 0;                  ///< Of the whole job.
  std::uint16_t port = 0;        ///< Of the ranks' rendezvous, on node 0.
  std::uint16_t store_port = 0;  ///< A free one there.
  std::string refusal;           ///< If not empty, why there is no part.
};

/// The connections between the launchers of a job on several nodes, from each to node 0's. Over
/// them the ranks are numbered, and then every launcher hears of every rank's end.
class NodeConnections {
 public:
  using Hear = std::function<void(const RankEnding&)>;

  /// In `settings`, the rank is this node's number and the size is the number of nodes. `hear` gets
  /// the end of each rank of another node once, even if its launcher is lost.
  NodeConnections(Platform& platform, Settings settings, int ranks_here, Hear hear,
                  TaskSet::Report report);

  /// On node 0: waits for all the others, and gives them their shares.
  Task<NodeShare> gather(NodeShare ports);
  /// On the others: waits for node 0, and for this node's share.
  Task<NodeShare> enlist();
  /// Once either has returned. It is one that node 0 has made, if the user gave none.
  const std::string& secret() const noexcept { return settings_.secret; }
  void tell(const RankEnding& ending) { spread(ending, settings_.rank); }
  /// Sends what is left to send. It must be awaited before destruction.
  Task<> close();

 private:
  struct Node {
    Socket socket;
    int first_rank = 0;  // The ranks that are heard of through it.
    int ranks = 0;
  };

  Task<> seat(Connection& connection);
  std::vector<int> absent() const;
  Task<> call_node_zero();
  Task<> follow(int node);
  void spread(const RankEnding& ending, int from);
  void send(int node, std::vector<std::byte> record);
  Task<> keep_sending();
  Task<> all_sent();

  Platform& platform_;
  Settings settings_;
  Hear hear_;
  std::vector<Node> nodes_;  // By node. This node's own has no socket.
  std::vector<bool> ended_;  // By rank. Empty until the job has begun.
  std::list<std::pair<int, std::vector<std::byte>>> outbox_;
  WaitQueue changed_;
  std::optional<LocalSecret> local_secret_;
  TaskSet tasks_;
  std::optional<Acceptor> acceptor_;
};

}  // namespace rondo::detail
