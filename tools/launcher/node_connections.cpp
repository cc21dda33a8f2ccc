#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/join/detection.hpp>
#include <rondo/runtime/join/joiner.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/task/deadline.hpp>
#include <rondo/runtime/wire/codec.hpp>
#include <rondo/tools/launcher/node_connections.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

constexpr std::size_t kLongestNodeRecord = 64 * std::size_t{1024};

/// What a launcher first says to node 0's.
struct NodeOffer {
  int nodes = 0;
  int ranks = 0;
};

std::string name_nodes(const std::vector<int>& nodes) {
  return "node" + name_ranks(nodes).substr(std::string_view("rank").size());
}

}  // namespace

NodeConnections::NodeConnections(Platform& platform, Settings settings, int ranks_here, Hear hear,
                                 TaskSet::Report report)
    : platform_(platform),
      settings_(std::move(settings)),
      hear_(std::move(hear)),
      nodes_(settings_.size),
      tasks_(std::move(report)) {
  settings_.job = "launchers";
  nodes_[settings_.rank].ranks = ranks_here;
  tasks_.spawn_for(nullptr, keep_sending(), "writing to other nodes");
}

Task<NodeShare> NodeConnections::gather(NodeShare ports) {
  const Endpoint place = listening_endpoint(parse_endpoint(settings_.rendezvous));
  if (needs_local_secret(place.host, settings_.secret)) {
    settings_.secret =
        local_secret_.emplace(platform_, place, Loop::current().engine().reporter()).text();
  }
  acceptor_.emplace(platform_.listen(place), rendezvous_key(settings_.secret, settings_.job),
                    kRendezvous, tasks_,
                    [this](Connection& connection) { return seat(connection); });
  const Duration limit = settings_.limits.timeout;
  Deadline deadline(limit, [this] { return "the job still waits for " + name_nodes(absent()); });
  while (!absent().empty() && !deadline.has_passed()) {
    co_await deadline.wait(changed_, "the other nodes");
  }
  deadline.renew();

  NodeShare share{.port = ports.port, .store_port = ports.store_port};
  if (!absent().empty()) {
    share.refusal =
        fmt::format("{} did not join the job within {}", name_nodes(absent()), to_text(limit));
  }
  for (Node& other : nodes_) other.first_rank = std::exchange(share.size, share.size + other.ranks);
  ended_.resize(share.size);
  for (int node = 1; node < settings_.size; ++node) {
    share.first_rank = nodes_[node].first_rank;
    send(node, to_bytes(share));
  }
  if (!share.refusal.empty()) throw Error(Code::timeout, share.refusal);
  share.first_rank = 0;
  co_return share;
}

std::vector<int> NodeConnections::absent() const {
  std::vector<int> nodes;
  for (int node = 0; node < settings_.size; ++node) {
    if (nodes_[node].ranks == 0) nodes.push_back(node);
  }
  return nodes;
}

Task<> NodeConnections::seat(Connection& connection) {
  connection.tell(Verdict::welcome);
  const std::vector<std::byte> record = co_await connection.socket.read_record(kLongestNodeRecord);
  const auto offer = from_bytes<NodeOffer>(record);
  const int node = connection.visit.from;
  NodeShare none;
  if (offer.nodes != settings_.size || node < 0 || node >= settings_.size) {
    none.refusal = fmt::format("this is node {} of {}, but the job at the rendezvous has {} nodes",
                               node, offer.nodes, settings_.size);
  } else if (nodes_[node].ranks != 0 || !ended_.empty()) {
    none.refusal = fmt::format("another launcher has already joined this job as node {}", node);
  } else if (offer.ranks < 1 || offer.ranks > kLargestJob / settings_.size) {
    none.refusal = fmt::format("a node of this job cannot have {} ranks", offer.ranks);
  }
  if (!none.refusal.empty()) {
    co_await connection.socket.write_record(to_bytes(none));
    co_return;
  }
  connection.socket->keep_alive(settings_.host_timeout);
  nodes_[node] = {std::move(connection.socket), 0, offer.ranks};
  log(LogLevel::info, [&] { return fmt::format("node {} has joined", node); });
  changed_.wake_all();
  co_await follow(node);
}

Task<NodeShare> NodeConnections::enlist() {
  co_await call_node_zero();
  const NodeOffer offer{settings_.size, nodes_[settings_.rank].ranks};
  std::vector<std::byte> record;
  try {
    co_await nodes_[0].socket.write_record(to_bytes(offer));
    record = co_await nodes_[0].socket.read_record(kLongestNodeRecord);
  } catch (const Error& error) {
    if (error.code() != Code::rank_lost) throw;
    throw Error(Code::rank_lost, "the launcher of node 0 was lost before the job had begun");
  }
  auto share = from_bytes<NodeShare>(record);
  if (!share.refusal.empty()) throw Error(Code::invalid_argument, share.refusal);
  if (share.size < 1 || share.size > kLargestJob || share.first_rank < 0 ||
      share.first_rank > share.size - offer.ranks) {
    throw Error(Code::protocol, "the launcher of node 0 gave this node ranks that do not exist");
  }
  // This node's own ranks are never heard of, nor lost, through node 0.
  ended_.resize(share.size);
  for (int i = 0; i < offer.ranks; ++i) ended_[share.first_rank + i] = true;
  nodes_[0].ranks = share.size;
  tasks_.spawn_for(nullptr, follow(0), "the line to node 0");
  co_return share;
}

Task<> NodeConnections::call_node_zero() {
  const Endpoint place = parse_endpoint(settings_.rendezvous);
  CallOutcome outcome;
  const auto complaint = [&] {
    return fmt::format("cannot reach the launcher of node 0 at {}: {}", to_text(place),
                       outcome.obstacle);
  };
  const auto call = [&] {
    return call_rendezvous(platform_, settings_, place, settings_.secret, outcome);
  };
  nodes_[0].socket = co_await keep_calling(settings_.limits.timeout, std::cref(call),
                                           std::cref(complaint), std::vector(1, 0));
  settings_.secret = outcome.secret;
}

Task<> NodeConnections::follow(int node) {
  if (node == 0) co_await yield();  // The caller of `enlist` must act on its share first.
  Node& other = nodes_[node];
  const auto pass = [&](const RankEnding& ending) {
    const bool its_own =
        ending.rank >= other.first_rank && ending.rank - other.first_rank < other.ranks;
    if (ended_.empty() || !its_own || ended_[ending.rank]) return;
    ended_[ending.rank] = true;
    spread(ending, node);
    hear_(ending);
  };
  try {
    for (;;) {
      const std::vector<std::byte> record = co_await other.socket.read_record(kLongestNodeRecord);
      pass(from_bytes<RankEnding>(record));
    }
  } catch (const Error& error) {
    if (error.code() == Code::cancelled) throw;
  }
  if (ended_.empty()) other = Node();  // The job has not begun, so the node may come again.
  for (int i = 0; i < other.ranks; ++i) {
    pass({other.first_rank + i, {.code = 1, .lost_with_node = node}});
  }
}

void NodeConnections::spread(const RankEnding& ending, int from) {
  for (int node = 0; node < settings_.size; ++node) {
    if (node != from && nodes_[node].socket) send(node, to_bytes(ending));
  }
}

void NodeConnections::send(int node, std::vector<std::byte> record) {
  if (!nodes_[node].socket) return;
  outbox_.emplace_back(node, std::move(record));
  changed_.wake_all();
}

Task<> NodeConnections::keep_sending() {
  for (;;) {
    while (outbox_.empty()) co_await changed_.wait("");
    auto& next = outbox_.front();
    // A connection that has failed is for its reader to report.
    static_cast<void>(co_await attempt(nodes_[next.first].socket.write_record(next.second)));
    outbox_.pop_front();
    if (outbox_.empty()) changed_.wake_all();
  }
}

Task<> NodeConnections::all_sent() {
  while (!outbox_.empty()) co_await changed_.wait("");
}

Task<> NodeConnections::close() {
  static_cast<void>(co_await attempt(shield(timeout(settings_.host_timeout, all_sent()))));
  co_await tasks_.dismiss();
  if (local_secret_) co_await local_secret_->close();
}

}  // namespace rondo::detail
