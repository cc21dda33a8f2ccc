#include <rondo/runtime/net/path.hpp>

// The C library's header lacks the shortest round trip, and clashes with this one.
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>

namespace rondo::detail {

Path Path::of(int descriptor) {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  return {std::chrono::microseconds(std::min(info.tcpi_min_rtt, info.tcpi_rtt)),
          std::chrono::milliseconds(std::min(info.tcpi_last_ack_recv, info.tcpi_last_data_recv))};
}

}  // namespace rondo::detail
