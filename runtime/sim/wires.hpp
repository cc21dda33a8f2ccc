#pragma once
#include <rondo/runtime/sim/event_queue.hpp>
#include <rondo/runtime/simulate.hpp>

namespace rondo::detail {

/// How long bytes take between simulated ranks, with the faults that strike their links.
class Wires {
 public:
  /// `node_of` must outlive it.
  Wires(EventQueue& events, const SimOptions& options, const std::vector<int>& node_of);

  bool crosses_nodes(int from, int to) const { return node_of_[from] != node_of_[to]; }
  Duration round_trip(int from, int to) const { return 2 * model_of(from, to).latency; }
  /// When the link is full.
  std::size_t bytes_in_flight(int from, int to) const {
    return static_cast<std::size_t>(
        std::min(1e9, to_seconds(round_trip(from, to)) * model_of(from, to).bytes_per_second));
  }
  /// When bytes that are sent now arrive, if nothing is ahead of them. `forever` if they never do.
  /// `busy_until` is when the sender's side of the link is free.
  Duration arrival(int from, int to, std::size_t bytes, Duration& busy_until);
  /// When the kernels would give up a connection between the two that is made now.
  Duration silent_at(int a, int b) const;

 private:
  const LinkModel& model_of(int from, int to) const {
    return crosses_nodes(from, to) ? options_.between_nodes : options_.within_node;
  }

  EventQueue& events_;
  const SimOptions& options_;
  const std::vector<int>& node_of_;
  std::vector<Fault> faults_;  // Those that strike links.
  std::vector<Duration> node_busy_until_;
  Duration rendezvous_busy_until_ = Duration::min();
};

}  // namespace rondo::detail
