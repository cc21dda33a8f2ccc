#pragma once
#include <rondo/runtime/transport/link.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <memory>

namespace rondo::detail {

// A link of two rings in one memfd. The Unix socket through which that passed stays open: a byte on
// it wakes a sleeping peer, further regions pass through it, and its end tells of a dead one.

/// For the rank that accepted the connection: makes the memory and passes it on.
std::unique_ptr<Link> offer_shm_link(Socket socket);
/// For the rank that dialled.
Task<std::unique_ptr<Link>> take_shm_link(Socket socket);

}  // namespace rondo::detail
