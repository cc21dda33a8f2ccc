#include <rondo/runtime/launch/affinity.hpp>
#include <rondo/runtime/launch/machine.hpp>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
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

/// In cores. The tightest limit on the way from this process's cgroup to the root.
double cpu_quota() {
  double cores = std::numeric_limits<double>::infinity();
  const auto tighten = [&](std::istream&& quota_file, std::istream* period_file) {
    double quota = 0;
    double period = 0;
    quota_file >> quota;
    (period_file != nullptr ? *period_file : quota_file) >> period;
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (std::string path = line.substr(3);; path.erase(path.rfind('/'))) {
      tighten(std::ifstream("/sys/fs/cgroup" + path + "/cpu.max"), nullptr);
      if (path.find('/') == std::string::npos) break;
    }
  }
  std::ifstream period("/sys/fs/cgroup/cpu/cpu.cfs_period_us");
  tighten(std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"), &period);
  return cores;
}

}  // namespace

Card describe_machine() {
  Card card;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> card.kernel;
  struct stat network{};
  if (card.kernel.empty() || ::stat("/proc/thread-self/ns/net", &network) != 0) {
    throw_errno("read /proc, which tells which ranks share this machine");
  }
  card.network = std::to_string(network.st_ino);
  for (const int cpu : allowed_cpus()) {
    card.cores.resize(cpu / 64 + 1);
    card.cores.back() |= std::uint64_t{1} << (cpu % 64);
  }
  return card;
}

bool is_oversubscribed(const std::vector<Card>& cards, int rank) {
  std::vector<std::uint64_t> usable;
  int ranks = 0;
  for (const Card& card : cards) {
    if (card.kernel != cards[rank].kernel) continue;
    ++ranks;
    usable.resize(std::max(usable.size(), card.cores.size()));
    for (std::size_t i = 0; i < card.cores.size(); ++i) usable[i] |= card.cores[i];
  }
  int cores = 0;
  for (const std::uint64_t word : usable) cores += std::popcount(word);
  return ranks > std::min<double>(cores, std::ceil(cpu_quota()));
}

Seat seat_of(const std::vector<Card>& cards, int rank) {
  const auto is_neighbour = [&](const Card& card) {
    return card.kernel == cards[rank].kernel && card.cores == cards[rank].cores;
  };
  return {static_cast<int>(std::count_if(cards.begin(), cards.begin() + rank, is_neighbour)),
          static_cast<int>(std::ranges::count_if(cards, is_neighbour))};
}

void take_seat(Seat seat) {
  const Cpus usable = allowed_cpus();
  if (seat.ranks <= std::ssize(usable)) return;
  const int core = usable[seat.place % usable.size()];
  if (core != ::sched_getcpu() && confine_to({core})) confine_to(usable);
}

void make_room_for_links(int ranks) {
  // A link to another host takes a pulse connection too, and crossing dials as many again.
  const rlim_t wanted = 4 * static_cast<rlim_t>(ranks) + 512;
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted) return;
  limit.rlim_cur = std::min(wanted, limit.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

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
