#pragma once
#include <rondo/runtime/net/socket.hpp>

// Names and addresses of hosts.

namespace rondo::detail {

/// Splits "host:port" or "[v6]:port". The host may still be a name.
Endpoint parse_endpoint(const std::string& text);
/// The numeric addresses of a host. It may block, and gives none if the name is not known (yet).
std::vector<std::string> resolve(const std::string& host);
bool is_numeric(const std::string& host);
/// For "localhost" and numeric loopback addresses, but for no other name, whatever it resolves to.
bool is_loopback(const std::string& host);
/// The address that stands for all of this host's, of both families if it has IPv6.
std::string any_address();
/// The address of an interface, which may itself be an address. Throws if it has none.
std::string address_of_interface(const std::string& interface);
/// The address of the interface with the default route, or else of the first that is up and is not
/// loopback, or else loopback's.
std::string outward_address();

}  // namespace rondo::detail
