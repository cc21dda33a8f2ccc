#include <rondo/runtime/host/system_platform.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/path.hpp>
#include <rondo/runtime/net/shm/shm_link.hpp>
#include <rondo/runtime/net/system_socket.hpp>
#include <rondo/runtime/net/tcp/stream_link.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <algorithm>

namespace rondo::detail {
namespace {

/// Chooses a transport for each level: within a node, and between nodes.
class SystemLinks final : public LinkFactory {
 public:
  SystemLinks(Reactor& reactor, const PeerTable& peers, int rank)
      : reactor_(reactor),
        peers_(peers),
        rank_(rank),
        // Both ends of a link must come to the same, so newcomers do not count.
        ranks_here_(std::max(
            2, static_cast<int>(std::ranges::count(peers.layout->node_of, peers.node_of(rank))))) {
    if (peers.layout->nodes > 1 || peers.node_of(rank) != 0) fabric(rank);
  }

  std::unique_ptr<Link> accepted(int peer, Socket socket) override {
    if (peers_.shares_memory(rank_, peer)) return offer_shm_link(std::move(socket), ranks_here_);
    return over_tcp(peer, std::move(socket), Caller::peer);
  }
  Task<std::unique_ptr<Link>> dialled(int peer, Socket socket) override {
    if (!peers_.shares_memory(rank_, peer))
      co_return over_tcp(peer, std::move(socket), Caller::self);
    co_return co_await take_shm_link(std::move(socket), ranks_here_);
  }
  std::shared_ptr<SharedMemory> make_memory(std::size_t bytes) override {
    return SharedMemory::create(bytes);
  }

 private:
  /// The connection carries the frames, or else introduces two ends on the fabric.
  std::unique_ptr<Link> over_tcp(int peer, Socket socket, Caller caller) {
    if (Fabric* opened = fabric(peer)) return opened->link_to(std::move(socket), caller);
    return std::make_unique<StreamLink>(std::move(socket));
  }

  /// Null unless the job uses one. A job on one node opens it for its first `peer` on another.
  Fabric* fabric(int peer) {
    if (fabric_ || peers_.layout->between_nodes != "fabric") return fabric_.get();
    const std::vector<PeerInfo>& founders = peers_.layout->directory.peers;
    const PeerInfo& own = peers_.info(rank_);
    const auto is_near = [&](const PeerInfo& other) { return other.same_host(own); };
    const auto near = static_cast<int>(std::ranges::count_if(founders, is_near));
    const int on_host = std::max(near, 1);
    const auto before = rank_ < std::ssize(founders)
                            ? std::count_if(founders.begin(), founders.begin() + rank_, is_near)
                            : rank_ % on_host;
    fabric_ = open_fabric(
        reactor_, {.host = own.tcp.host,
                   .spans_hosts = near < std::ssize(founders) || !is_near(peers_.info(peer)),
                   .wants_privacy = own.encrypts,
                   .place_on_host = static_cast<int>(before),
                   .ranks_on_host = on_host});
    return fabric_.get();
  }

  Reactor& reactor_;
  const PeerTable& peers_;
  int rank_;
  int ranks_here_;
  std::unique_ptr<Fabric> fabric_;
};

}  // namespace

Socket SystemPlatform::listen(const Endpoint& endpoint) {
  return system_listen(reactor_, endpoint);
}

Task<Socket> SystemPlatform::connect(const Endpoint& endpoint, Duration silence,
                                     std::error_code& error) {
  return system_connect(reactor_, endpoint, silence, error);
}

Duration SystemPlatform::silence_of(const std::string& host) const { return silence_of_host(host); }

PeerInfo SystemPlatform::prepare(int ranks) {
  make_room_for_links(ranks);
  PeerInfo info = describe_machine();
  info.local = {"@rondo-" + random_token().substr(0, 16)};
  return info;
}

std::vector<std::byte> SystemPlatform::pack(Directory directory) { return to_bytes(directory); }

std::shared_ptr<const JobLayout> SystemPlatform::unpack(Bytes directory) {
  auto layout = std::make_shared<JobLayout>();
  layout->directory = from_bytes<Directory>(directory);
  const std::vector<PeerInfo>& peers = layout->directory.peers;
  if (peers.empty()) throw Error(Code::protocol, "the rendezvous gave an empty directory");
  const Transport transport = peers[0].transport;
  std::vector<decltype(peers[0].place())> places;
  for (const PeerInfo& peer : peers) {
    check_fit(peers[0], peer, static_cast<int>(places.size()));
    places.push_back(peer.place());
  }
  layout->place(places);
  if (transport == Transport::tcp) layout->within_node = "tcp";
  if (transport == Transport::fabric) layout->between_nodes = "fabric";
  return layout;
}

std::unique_ptr<LinkFactory> SystemPlatform::open_transports(const PeerTable& peers, int rank) {
  return std::make_unique<SystemLinks>(reactor_, peers, rank);
}

}  // namespace rondo::detail
