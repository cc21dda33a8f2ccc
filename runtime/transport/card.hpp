#pragma once
#include <rondo/runtime/options.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <string>
#include <vector>

namespace rondo::detail {

/// What the other ranks learn about a rank at the rendezvous.
struct Card {
  std::string kernel;   ///< Ranks with the same one share the cores.
  std::string network;  ///< With the same namespace too, they can pass each other a memfd.
  std::string label;    ///< The user's, to pretend that ranks sit on different nodes.
  std::vector<std::uint64_t> cores;  ///< The rank's affinity, as a bit mask.
  Transport transport = Transport::automatic;
  Endpoint local;
  Endpoint tcp;

  bool same_host(const Card& other) const {
    return kernel == other.kernel && network == other.network;
  }
};

struct Directory {
  std::string token;          ///< New for each job, so that no link can be made to an earlier one.
  std::int64_t began_ns = 0;  ///< By the wall clock.
  std::vector<Card> cards;
};

}  // namespace rondo::detail
