#pragma once
#include <rondo/runtime/base/services.hpp>
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/options.hpp>

#include <array>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace rondo::detail {

inline constexpr std::array<std::string_view, 4> kTransportNames{"auto", "shm", "tcp", "fabric"};

struct CpuQuota {
  double cores = 0;          ///< Zero if there is none.
  std::uint64_t cgroup = 0;  ///< The one that sets it, whose ranks share it.
};

/// What the other ranks learn about a rank at the rendezvous.
struct PeerInfo {
  std::string kernel;   ///< Ranks with the same one share the cores.
  std::string network;  ///< With the same namespace too, they can pass each other a memfd.
  std::string label;    ///< The user's, to pretend that ranks sit on different nodes.
  std::vector<std::uint64_t> cores;  ///< The rank's affinity, as a bit mask.
  CpuQuota quota;
  Transport transport = Transport::automatic;
  bool encrypts = true;
  Endpoint local;
  Endpoint tcp;
  std::int64_t round_trip_ns = 0;  ///< To the rendezvous, or to a member.

  bool same_host(const PeerInfo& other) const {
    return kernel == other.kernel && network == other.network;
  }
  /// Equal for the ranks of one node.
  auto place() const { return std::tie(kernel, network, label); }
};

/// What the rendezvous gives every rank.
struct Directory {
  std::string token;          ///< New for each job, so that no link can be made to an earlier one.
  std::int64_t began_ns = 0;  ///< By the wall clock.
  std::vector<PeerInfo> peers;
};

/// Where the ranks that began a job sit, and what links them. It is the same on every rank.
struct JobLayout {
  /// Gives ranks with equal labels the same node.
  template <class Label>
  void place(const std::vector<Label>& labels) {
    std::map<Label, int> numbers;
    node_of.clear();
    for (const Label& label : labels) {
      node_of.push_back(numbers.emplace(label, static_cast<int>(numbers.size())).first->second);
    }
    nodes = static_cast<int>(numbers.size());
  }

  Directory directory;
  /// For each rank. Nodes are numbered from 0 in the order of their lowest ranks.
  std::vector<int> node_of{0};
  int nodes = 1;
  std::string_view within_node = "shm";
  std::string_view between_nodes = "tcp";
  /// For tables that follow from the rest, which simulated ranks then share too.
  mutable Services derived;
};

}  // namespace rondo::detail
