// delay_line MICROSECONDS DEVICE DEVICE
//
// Makes two tun devices, prints a line, and until its input ends hands each packet from one to the
// other that much later. It stands in for netem, which not every kernel has.
#include <rondo/runtime/base/descriptor.hpp>

#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <deque>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
using rondo::detail::Descriptor;

struct Packet {
  Clock::time_point due;
  int to;
  std::vector<char> bytes;
};

Descriptor make_device(std::string_view name) {
  Descriptor device(::open("/dev/net/tun", O_RDWR | O_NONBLOCK), "open /dev/net/tun");
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TUN | IFF_NO_PI;
  if (::ioctl(device.get(), TUNSETIFF, &request) != 0) rondo::detail::throw_errno("make a device");
  return device;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return std::fputs("usage: delay_line MICROSECONDS DEVICE DEVICE\n", stderr), 2;
  const std::chrono::microseconds delay(std::stoi(argv[1]));
  const std::array devices{make_device(argv[2]), make_device(argv[3])};
  ::prctl(PR_SET_TIMERSLACK, 1);
  std::puts("up");
  std::fflush(stdout);

  std::array ready{pollfd{devices[0].get(), POLLIN, 0}, pollfd{devices[1].get(), POLLIN, 0},
                   pollfd{STDIN_FILENO, POLLIN, 0}};
  std::deque<Packet> line;
  std::vector<char> buffer(65'536);
  while (ready[2].revents == 0) {
    for (const int from : {0, 1}) {
      for (ssize_t size = 0; (size = ::read(ready[from].fd, buffer.data(), buffer.size())) > 0;) {
        line.push_back({Clock::now() + delay, 1 - from, {buffer.data(), buffer.data() + size}});
      }
    }
    for (; !line.empty() && line.front().due <= Clock::now(); line.pop_front()) {
      const Packet& next = line.front();
      std::ignore = ::write(ready[next.to].fd, next.bytes.data(), next.bytes.size());
    }
    const std::chrono::nanoseconds left = line.empty() ? delay : line.front().due - Clock::now();
    const std::int64_t nanoseconds = std::max<std::int64_t>(0, left.count());
    const timespec pause{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
    ::ppoll(ready.data(), ready.size(), line.empty() ? nullptr : &pause, nullptr);
  }
}
