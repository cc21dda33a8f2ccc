#pragma once
#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/net/reactor.hpp>
#include <rondo/runtime/net/socket.hpp>

// The kernel's sockets. No child process gets one.

namespace rondo::detail {

/// As the calls of Platform.
Socket system_listen(Reactor& reactor, const Endpoint& endpoint);
Task<Socket> system_connect(Reactor& reactor, const Endpoint& endpoint, Duration silence,
                            std::error_code& error);

// These are for a Unix socket.

/// Whether the process at its other end has this one's effective user.
bool is_of_this_user(const Socket& socket);
/// It must have room for a byte.
void send_descriptor(const Socket& socket, const Descriptor& descriptor);
Task<Descriptor> receive_descriptor(const Socket& socket);
/// Takes one byte, and keeps only the descriptor that may come with it. False if there is none.
bool read_byte(const Socket& socket, std::vector<Descriptor>& descriptors);

}  // namespace rondo::detail
