#pragma once
#include <rondo/runtime/time.hpp>

#include <string>

// What the kernel has seen of the way to another host.

namespace rondo::detail {

/// The shortest on a connection of TCP's, and zero on any other.
Duration round_trip_of(int descriptor);
/// How long it is since any TCP connection of this host, of whichever process, had a packet from
/// that numeric address.
Duration silence_of_host(const std::string& address);

}  // namespace rondo::detail
