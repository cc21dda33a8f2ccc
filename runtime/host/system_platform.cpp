#include <rondo/runtime/host/system_platform.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/path.hpp>
#include <rondo/runtime/net/shm/shm_link.hpp>
#include <rondo/runtime/net/system_socket.hpp>
#include <rondo/runtime/net/tcp/stream_link.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

/// Chooses a transport for each level: within a node, and between nodes.
class SystemLinks final : public LinkFactory {
 public:
  SystemLinks(Reactor& reactor, const Layout& layout, int rank)
      : layout_(layout),
        rank_(rank),
        ranks_here_(static_cast<int>(std::ranges::count(layout.node_of, layout.node_of[rank]))) {
    if (layout.between_nodes != "fabric" || layout.nodes == 1) return;
    const std::vector<PeerInfo>& peers = layout.directory.peers;
    const auto is_near = [&](const PeerInfo& peer) { return peer.same_host(peers[rank]); };
    const auto on_host = static_cast<int>(std::ranges::count_if(peers, is_near));
    const auto before =
        static_cast<int>(std::count_if(peers.begin(), peers.begin() + rank, is_near));
    fabric_ = open_fabric(reactor, {.host = peers[rank].tcp.host,
                                    .spans_hosts = on_host < std::ssize(peers),
                                    .wants_privacy = peers[rank].encrypts,
                                    .place_on_host = before,
                                    .ranks_on_host = on_host});
  }

  std::unique_ptr<Link> accepted(int peer, Socket socket) override {
    if (layout_.shares_memory(rank_, peer)) return offer_shm_link(std::move(socket), ranks_here_);
    return over_tcp(std::move(socket), Caller::peer);
  }
  Task<std::unique_ptr<Link>> dialled(int peer, Socket socket) override {
    if (!layout_.shares_memory(rank_, peer)) co_return over_tcp(std::move(socket), Caller::self);
    co_return co_await take_shm_link(std::move(socket), ranks_here_);
  }
  std::shared_ptr<SharedMemory> make_memory(std::size_t bytes) override {
    return SharedMemory::create(bytes);
  }

 private:
  /// The connection carries the frames, or else introduces two ends on the fabric.
  std::unique_ptr<Link> over_tcp(Socket socket, Caller caller) {
    if (fabric_) return fabric_->link_to(std::move(socket), caller);
    return std::make_unique<StreamLink>(std::move(socket));
  }

  const Layout& layout_;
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

std::shared_ptr<const Layout> SystemPlatform::unpack(Bytes directory) {
  auto layout = std::make_shared<Layout>();
  layout->directory = from_bytes<Directory>(directory);
  const std::vector<PeerInfo>& peers = layout->directory.peers;
  if (peers.empty()) throw Error(Code::protocol, "the rendezvous gave an empty directory");
  const Transport transport = peers[0].transport;
  std::vector<std::string> places;
  for (const PeerInfo& peer : peers) {
    const int rank = static_cast<int>(places.size());
    if (peer.transport != transport) {
      throw Error(Code::mismatch,
                  fmt::format("rank 0 wants the transport {}, but rank {} wants {}",
                              name_of(transport), rank, name_of(peer.transport)),
                  {0, rank});
    }
    if (peer.encrypts != peers[0].encrypts) {
      throw Error(Code::mismatch,
                  fmt::format("rank {} has encryption on, but rank {} has it off; give every rank "
                              "the same RONDO_ENCRYPT",
                              peer.encrypts ? rank : 0, peer.encrypts ? 0 : rank),
                  {0, rank});
    }
    places.push_back(fmt::format("{} {} {}", peer.kernel, peer.network, peer.label));
    if (transport == Transport::shm && places.back() != places.front()) {
      throw Error(Code::invalid_argument,
                  fmt::format("ranks 0 and {} are on different nodes, which the transport shm "
                              "cannot link; use auto",
                              rank));
    }
  }
  layout->place(places);
  if (transport == Transport::tcp) layout->within_node = "tcp";
  if (transport == Transport::fabric) layout->between_nodes = "fabric";
  return layout;
}

std::unique_ptr<LinkFactory> SystemPlatform::open_transports(const Layout& layout, int rank) {
  return std::make_unique<SystemLinks>(reactor_, layout, rank);
}

}  // namespace rondo::detail
