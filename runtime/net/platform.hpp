#pragma once
#include <rondo/runtime/net/link.hpp>
#include <rondo/runtime/net/peer_table.hpp>

namespace rondo::detail {

/// Makes links of connections whose handshake is done. Its links must not outlive it.
class LinkFactory {
 public:
  virtual ~LinkFactory() = default;
  virtual std::unique_ptr<Link> accepted(int peer, Socket socket) = 0;
  /// Throws `Code::rank_lost` if the connection ends first.
  virtual Task<std::unique_ptr<Link>> dialled(int peer, Socket socket) = 0;
  /// Memory that its links can share.
  virtual std::shared_ptr<SharedMemory> make_memory(std::size_t bytes) = 0;
};

/// All that the network layer and the rendezvous need of a machine. The simulator has one too, so
/// that it runs the rest unchanged.
class Platform {
 public:
  virtual ~Platform() = default;

  /// Port 0 picks a free one.
  virtual Socket listen(const Endpoint& endpoint) = 0;
  /// On failure, sets `error` and gives an empty socket. Running out of descriptors throws.
  /// `silence` is as for `Socket::keep_alive`, and holds from the first packet.
  virtual Task<Socket> connect(const Endpoint& endpoint, Duration silence,
                               std::error_code& error) = 0;

  /// How long it is since this host had anything from that one, for whichever process.
  virtual Duration silence_of(const std::string& /*host*/) const { return forever; }

  /// Readies the process for a job of that size. Gives its machine, and a name for a Unix socket.
  virtual PeerInfo prepare(int ranks) = 0;
  // Simulated ranks share one directory, where real ones each get a copy.
  virtual std::vector<std::byte> pack(Directory directory) = 0;
  /// Throws if the ranks ask for transports that cannot link them.
  virtual std::shared_ptr<const JobLayout> unpack(Bytes directory) = 0;
  virtual std::unique_ptr<LinkFactory> open_transports(const PeerTable& peers, int rank) = 0;
};

}  // namespace rondo::detail
