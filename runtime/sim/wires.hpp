#pragma once
#include <rondo/runtime/sim/agenda.hpp>
#include <rondo/runtime/simulate.hpp>

namespace rondo::detail {

/// How long bytes take between simulated ranks, with the faults that strike their links.
class Wires {
 public:
  /// `node_of` must outlive it.
  Wires(Agenda& agenda, const SimOptions& options, const std::vector<int>& node_of)
      : agenda_(agenda), options_(options), node_of_(node_of), node_busy_until_(options.ranks) {}

  bool crosses_nodes(int from, int to) const { return node_of_[from] != node_of_[to]; }
  /// When bytes that are sent now arrive, if nothing is ahead of them. `forever` if they never do.
  /// `busy_until` is when the sender's side of the link is free.
  Duration arrival(int from, int to, std::size_t bytes, Duration& busy_until);
  /// When the kernels would give up a connection between the two that is made now.
  Duration silent_at(int a, int b) const;

 private:
  Agenda& agenda_;
  const SimOptions& options_;
  const std::vector<int>& node_of_;
  std::vector<Duration> node_busy_until_;
  Duration rendezvous_busy_until_ = Duration::min();
};

}  // namespace rondo::detail
