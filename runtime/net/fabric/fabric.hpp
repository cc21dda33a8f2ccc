#pragma once
#include <rondo/runtime/net/link.hpp>
#include <rondo/runtime/net/reactor.hpp>
#include <rondo/runtime/net/socket.hpp>

#include <memory>
#include <string>

namespace rondo::detail {

/// What a rank asks of the fabric.
struct FabricNeeds {
  std::string host;  ///< The numeric address at which the other ranks reach this one by TCP.
  bool spans_hosts = false;
  bool wants_privacy = false;  ///< Whether its TCP between hosts is encrypted.
  int place_on_host = 0;
  int ranks_on_host = 1;
};

/// Which end of a link made its connection.
enum class Caller : std::uint8_t { self, peer };

/// A rank's place on the fabric. This is all that the rest of rondo sees of libfabric.
///
/// A rank registers up to 10 MiB of message slots and 32 MiB of inboxes, whatever the job's size.
/// The provider adds its own memory for each connection, of which a peer takes up to three.
///
/// Progress is manual, so the first message on a link, and any RMA, may wait for the peer to poll.
/// A rank that finishes waits, up to the job's timeout, until each linked peer has read its
/// goodbye.
class Fabric {
 public:
  virtual ~Fabric() = default;
  /// A link over a connection whose handshake is done. It must not outlive the fabric.
  virtual std::unique_ptr<Link> link_to(Socket socket, Caller caller) = 0;
};

/// Loads libfabric if need be. Throws if it is missing, or has no provider that will do.
std::unique_ptr<Fabric> open_fabric(Reactor& reactor, const FabricNeeds& needs);

}  // namespace rondo::detail
