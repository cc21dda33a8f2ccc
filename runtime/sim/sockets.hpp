#pragma once
#include <rondo/runtime/net/platform.hpp>
#include <rondo/runtime/sim/wires.hpp>

#include <unordered_map>

namespace rondo::detail {

/// The kernels of a simulated job: their sockets, and links on those.
///
/// With jitter, a write may be short, and a dial may be refused or find the backlog full.
class SimulatedSockets {
 public:
  /// `wake` has a rank take a step now.
  SimulatedSockets(EventQueue& events, const SimOptions& options, const std::vector<int>& node_of,
                   SimReport& report, std::function<void(int rank)> wake);

  /// Each rank has an address of its own, and a name for a Unix socket.
  static std::string host_of(int rank);
  static Endpoint local_endpoint_of(int rank) { return {'@' + host_of(rank)}; }

  // As the calls of Platform, on behalf of `rank`.
  Socket listen(int rank, const Endpoint& endpoint);
  Task<Socket> connect(int rank, const Endpoint& endpoint, Duration silence,
                       std::error_code& error);
  std::unique_ptr<LinkFactory> open_transports();

  /// Nothing that the rank still writes, as it unwinds, leaves it.
  void mute(int rank) { machines_[rank].is_muted = true; }

 private:
  class End;
  class EndLink;
  class Links;
  struct Machine {
    std::vector<End*> listeners;
    std::uint16_t last_port = 1;
    int turned_away_by = -1;
    bool is_muted = false;
  };

  bool strikes(std::uint64_t one_in) { return has_faults_ && events_.random() % one_in == 0; }
  /// For a dial as it arrives. Gives the dialler's end, or sets `error`.
  Socket pick_up(int from, int to, const Endpoint& endpoint, std::error_code& error);

  EventQueue& events_;
  Wires wires_;
  SimReport& report_;
  std::function<void(int)> wake_;
  bool has_faults_;
  bool may_refuse_;      // A refusal that outlasts the host timeout is a death, and not a hiccup.
  std::string silence_;  // What a link says of a peer that has gone silent.
  std::vector<Machine> machines_;
  std::unordered_map<std::string, int> rank_at_;
};

}  // namespace rondo::detail
