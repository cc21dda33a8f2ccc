#include <rondo/runtime/base/descriptor.hpp>
#include <rondo/runtime/net/path.hpp>

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
// The C library's header lacks the shortest round trip, and clashes with this one.
#include <linux/tcp.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace rondo::detail {
namespace {

Duration silence_in(const nlmsghdr& answer) {
  const auto* connection = static_cast<const inet_diag_msg*>(NLMSG_DATA(&answer));
  auto left = static_cast<int>(NLMSG_PAYLOAD(&answer, sizeof *connection));
  for (const auto* part = reinterpret_cast<const rtattr*>(connection + 1); RTA_OK(part, left);
       part = RTA_NEXT(part, left)) {
    if (part->rta_type != INET_DIAG_INFO) continue;
    tcp_info info{};
    std::memcpy(&info, RTA_DATA(part), std::min<std::size_t>(sizeof info, RTA_PAYLOAD(part)));
    return std::chrono::milliseconds(std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv));
  }
  return forever;
}

}  // namespace

Duration round_trip_of(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  return std::chrono::microseconds(std::min(info.tcpi_min_rtt, info.tcpi_rtt));
}

/// It asks as `ss` does.
Duration silence_of_host(const std::string& address) {
  constexpr std::uint32_t kEstablished = 1U << 1U;
  const std::uint8_t family = address.find(':') == std::string::npos ? AF_INET : AF_INET6;
  std::array<std::uint32_t, 4> wanted{};
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 request;
  } question{{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP},
             {family, IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1), 0, kEstablished}};
  const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (::inet_pton(family, address.c_str(), wanted.data()) != 1 ||
      ::send(kernel.get(), &question, sizeof question, 0) < 0) {
    return forever;
  }
  Duration least = forever;
  for (std::vector<nlmsghdr> answers(2048);;) {
    auto left = ::recv(kernel.get(), answers.data(), answers.size() * sizeof(nlmsghdr), 0);
    if (left <= 0) return least;
    for (nlmsghdr* next = answers.data(); NLMSG_OK(next, left); next = NLMSG_NEXT(next, left)) {
      if (next->nlmsg_type != SOCK_DIAG_BY_FAMILY) return least;
      const auto* connection = static_cast<const inet_diag_msg*>(NLMSG_DATA(next));
      if (std::ranges::equal(connection->id.idiag_dst, wanted)) {
        least = std::min(least, silence_in(*next));
      }
    }
  }
}

}  // namespace rondo::detail
