#pragma once
// The smallest foreign loop. It polls only when a descriptor says so, so a lost wake-up shows.
#include <rondo/runtime/polled_rank.hpp>

#include <poll.h>

#include <array>
#include <functional>
#include <stdexcept>

#include "support/process.hpp"

namespace rondo::test {

inline void await_either(const PolledRank& one, const PolledRank& other) {
  std::array<pollfd, 2> watched{{{one.descriptor(), POLLIN, 0}, {other.descriptor(), POLLIN, 0}}};
  if (::poll(watched.data(), watched.size(), std::chrono::milliseconds(kPatience).count()) == 0) {
    throw std::runtime_error("the descriptor did not become readable");
  }
}

/// Or until the rank has ended.
inline void poll_until(PolledRank& rank, const std::function<bool()>& condition) {
  do {
    await_either(rank, rank);
  } while (rank.poll() && !condition());
}

}  // namespace rondo::test
