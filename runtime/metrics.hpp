#pragma once
#include <map>
#include <string>
#include <vector>

// Every metric has the label "rank". Further labels are in braces.
//
//   rondo_uptime_seconds                        The time since the rank began.
//   rondo_link_sent_bytes_total{peer}           Payloads. Collectives within a node mostly bypass
//   rondo_link_received_bytes_total{peer}         the links.
//   rondo_link_sent_messages_total{peer}        Frames. A long message takes many.
//   rondo_link_received_messages_total{peer}
//   rondo_peer_wait_seconds_total{peer}         The time in which any task has waited for the peer.
//   rondo_collective_calls_total{operation}     Calls other than `agree` and `shrink`,
//   rondo_collective_seconds_total{operation}     and the time spent in them.
//   rondo_actors{type, name}                    Actors. Those without a name are added up.
//   rondo_mailbox_messages{type, name}          The messages that are queued for them.
//   rondo_actor_restarts_total{type, name}      Their restarts.
//   rondo_answers                               From `rondo top`: 0 if the rank did not answer.
//
// Metrics are always on. To keep them cheap, waits are timed by the kernel's tick of 1 to 10 ms,
// and calls that come within 10 µs of each other are sampled. Times are therefore right in sum, but
// not for one short call. The metrics of a peer that has long left an elastic job are dropped.

namespace rondo {

/// One number about a rank. It is a counter if its name ends in "_total", and otherwise a gauge.
struct Metric {
  std::string name;
  std::map<std::string, std::string> labels;
  double value = 0;
};

/// Prometheus's text format. The metrics may be those of several ranks, with some of your own
/// among them. Throws `Code::invalid_argument` for a name that the format does not allow.
std::string to_prometheus(std::vector<Metric> metrics);

}  // namespace rondo
