#pragma once
#include <rondo/runtime/net/link.hpp>
#include <rondo/runtime/net/socket.hpp>

#include <memory>

namespace rondo::detail {

// A link of two rings in one memfd. The Unix socket through which that passed stays open: a byte on
// it wakes a sleeping peer, further memory passes through it, and its end tells of a dead one.

// `ranks` are those of the node, which divide a fixed amount of memory among their links.

/// For the rank that accepted the connection: makes the memory and passes it on.
std::unique_ptr<Link> offer_shm_link(Socket socket, int ranks);
/// For the rank that dialled.
Task<std::unique_ptr<Link>> take_shm_link(Socket socket, int ranks);

}  // namespace rondo::detail
