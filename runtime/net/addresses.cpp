#include <rondo/runtime/net/addresses.hpp>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <limits>
#include <sstream>

namespace rondo::detail {
namespace {

std::string numeric_host(const sockaddr* address) {
  std::array<char, NI_MAXHOST> text{};
  const socklen_t length =
      address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(address, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  return text.data();
}

struct Interface {
  std::string name;
  std::string address;
  bool v6;
};

/// Those that are up, IPv4 first. A link-local address means nothing to another host.
std::vector<Interface> interfaces() {
  ifaddrs* list = nullptr;
  if (::getifaddrs(&list) != 0) throw_errno("list the network interfaces");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owned(list, ::freeifaddrs);
  std::vector<Interface> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* it = list; it != nullptr; it = it->ifa_next) {
      if (it->ifa_addr == nullptr || it->ifa_addr->sa_family != family) continue;
      std::string address = numeric_host(it->ifa_addr);
      if ((it->ifa_flags & IFF_UP) == 0 || address.starts_with("fe80:")) continue;
      found.push_back({it->ifa_name, std::move(address), family == AF_INET6});
    }
  }
  return found;
}

/// The interface of the default route with the lowest metric in one of the kernel's tables.
std::string default_route(bool v6) {
  std::ifstream table(v6 ? "/proc/self/net/ipv6_route" : "/proc/self/net/route");
  std::string best;
  auto lowest = std::numeric_limits<unsigned long>::max();
  for (std::string line; std::getline(table, line);) {
    std::array<std::string, 10> field;
    std::istringstream words(line);
    for (std::string& word : field) words >> word;
    const std::string& name = v6 ? field[9] : field[0];
    const bool is_default = v6 ? field[1] == "00" : field[7] == "00000000";
    if (!is_default || name == "lo") continue;
    if (const auto metric = std::stoul(v6 ? field[5] : field[6], nullptr, v6 ? 16 : 10);
        metric < lowest) {
      lowest = metric;
      best = name;
    }
  }
  return best;
}

}  // namespace

Endpoint parse_endpoint(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  Endpoint endpoint{text.substr(0, colon)};
  const bool bracketed = endpoint.host.starts_with('[') && endpoint.host.ends_with(']');
  if (bracketed) endpoint.host = endpoint.host.substr(1, endpoint.host.size() - 2);
  const char* end = text.data() + text.size();
  if (colon == std::string::npos || endpoint.host.empty() || endpoint.is_unix() ||
      (!bracketed && endpoint.host.find(':') != std::string::npos) ||
      std::from_chars(text.data() + colon + 1, end, endpoint.port).ptr != end ||
      endpoint.port == 0) {
    throw Error(
        Code::invalid_argument,
        fmt::format("the rendezvous \"{}\" must be HOST:PORT, or [ADDRESS]:PORT for IPv6", text));
  }
  return endpoint;
}

std::vector<std::string> resolve(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* list = nullptr;
  std::vector<std::string> found;
  if (::getaddrinfo(host.c_str(), nullptr, &hints, &list) != 0) return found;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(list, ::freeaddrinfo);
  for (const addrinfo* it = list; it != nullptr; it = it->ai_next) {
    found.push_back(numeric_host(it->ai_addr));
  }
  return found;
}

bool is_numeric(const std::string& host) {
  in6_addr ignored{};
  return ::inet_pton(AF_INET, host.c_str(), &ignored) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &ignored) == 1;
}

bool is_loopback(const std::string& host) {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric(host));
}

std::string any_address() {
  return std::ranges::any_of(interfaces(), &Interface::v6) ? "::" : "0.0.0.0";
}

std::string address_of_interface(const std::string& interface) {
  if (is_numeric(interface)) return interface;
  std::string known;
  for (const Interface& candidate : interfaces()) {
    if (candidate.name == interface) return candidate.address;
    known += fmt::format("{}{} ({})", known.empty() ? "" : ", ", candidate.name, candidate.address);
  }
  throw Error(
      Code::invalid_argument,
      fmt::format("RONDO_INTERFACE is \"{}\", but this host has only {}", interface, known));
}

std::string outward_address() {
  const std::vector<Interface> all = interfaces();
  for (const bool v6 : {false, true}) {
    const std::string name = default_route(v6);
    for (const Interface& interface : all) {
      if (interface.name == name && interface.v6 == v6) return interface.address;
    }
  }
  for (const Interface& interface : all) {
    if (!is_loopback(interface.address)) return interface.address;
  }
  return "127.0.0.1";
}

}  // namespace rondo::detail
