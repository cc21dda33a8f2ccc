#pragma once
#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "support/process.hpp"

namespace rondo::test {

using Lines = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

inline Lines sorted(const std::string& text) {
  Lines lines = lines_of(text);
  std::ranges::sort(lines);
  return lines;
}

/// What `summing_rank` prints, sorted, in a job of SIZE ranks that sums TIMES times.
inline Lines sums(int size, int times = 1) {
  Lines lines;
  for (int rank = 0; rank < size; ++rank) {
    lines.insert(lines.end(), times,
                 std::to_string(rank) + "/" + std::to_string(size) + " " +
                     std::to_string(size * (size + 1) / 2));
  }
  return lines;
}

/// A loopback port that no other program is given while this lives, but at which one may listen.
class ReservedPort {
 public:
  /// 0 takes any. Another number that is in use leaves `number()` 0.
  explicit ReservedPort(int wanted = 0) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(wanted)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    if (bind(socket_, generic, length) != 0 || getsockname(socket_, generic, &length) != 0) return;
    const int yes = 1;
    setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    number_ = ntohs(address.sin_port);
  }
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort() { close(socket_); }

  int number() const { return number_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  /// Listens there and never answers, like a server of some other kind.
  void occupy() const {
    if (listen(socket_, 16) != 0) throw std::runtime_error("cannot listen at " + address());
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int number_ = 0;
};

}  // namespace rondo::test
