#pragma once
#include <rondo/runtime/transport/link.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <memory>

namespace rondo::detail {

/// A link over a connection whose handshake is done.
std::unique_ptr<Link> make_tcp_link(Socket socket);

}  // namespace rondo::detail
