#include "cable.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <future>

#include "support/skip.hpp"

namespace rondo::test {
namespace {

/// It moves this thread to that process's network.
detail::Descriptor open_device(pid_t process) {
  const detail::Descriptor network(
      ::open(fmt::format("/proc/{}/ns/net", process).c_str(), O_RDONLY | O_CLOEXEC), "open a host");
  if (::setns(network.get(), CLONE_NEWNET) != 0) detail::throw_errno("enter a host");
  detail::Descriptor device(::open("/dev/net/tun", O_RDWR | O_CLOEXEC), "open /dev/net/tun");
  ifreq request{};
  std::string_view("cable").copy(request.ifr_name, IFNAMSIZ);
  request.ifr_flags = IFF_TUN | IFF_NO_PI;
  if (::ioctl(device.get(), TUNSETIFF, &request) != 0) detail::throw_errno("make a device");
  return device;
}

/// For an IPv4 packet with a header of 20 bytes.
void mend_tcp_checksum(std::span<unsigned char> packet) {
  constexpr std::size_t kAddresses = 12;
  constexpr std::size_t kChecksum = 36;
  packet[kChecksum] = packet[kChecksum + 1] = 0;
  std::size_t sum = IPPROTO_TCP + packet.size() - 20;
  for (std::size_t i = kAddresses; i < packet.size(); ++i)
    sum += packet[i] * (i % 2 == 0 ? 256 : 1);
  while (sum > 0xffff) sum = sum % 0x10000 + sum / 0x10000;
  packet[kChecksum] = ~sum / 256;
  packet[kChecksum + 1] = ~sum;
}

}  // namespace

bool Cable::available() {
  if (!Hosts::available()) return false;
  if (::access("/dev/net/tun", R_OK | W_OK) == 0) return true;
  skip("it needs /dev/net/tun");
  return false;
}

Cable::Cable(const Hosts& hosts, Meddler meddler) : meddler_(std::move(meddler)) {
  for (const int host : {0, 1}) {
    ends_.at(host) = std::async(std::launch::async, open_device, hosts.holder(host)).get();
    hosts.run(host,
              fmt::format("ip address add 10.99.0.{}/24 dev cable; ip link set cable up mtu 9000",
                          host + 1));
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { carry(stop); });
}

void Cable::carry(const std::stop_token& stop) const {
  std::array ready{pollfd{ends_[0].get(), POLLIN, 0}, pollfd{ends_[1].get(), POLLIN, 0}};
  std::vector<unsigned char> packet(65'536);
  while (!stop.stop_requested()) {
    ::poll(ready.data(), ready.size(), 10);
    for (const int from : {0, 1}) {
      const auto size = (ready.at(from).revents & POLLIN) != 0
                            ? ::read(ends_.at(from).get(), packet.data(), packet.size())
                            : 0;
      if (size < 40 || packet[0] != 0x45 || packet[9] != IPPROTO_TCP) continue;
      const std::span whole(packet.data(), size);
      const auto data = whole.subspan(20 + packet[32] / 16 * 4);
      meddler_(from, {reinterpret_cast<char*>(data.data()), data.size()});
      mend_tcp_checksum(whole);
      std::ignore = ::write(ends_.at(1 - from).get(), whole.data(), whole.size());
    }
  }
}

}  // namespace rondo::test
