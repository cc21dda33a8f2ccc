#include <rondo/runtime/sim/wires.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <algorithm>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

bool is_on_link(const Fault& fault, Fault::Kind kind, int a, int b) {
  return fault.kind == kind && std::minmax(fault.rank, fault.other) == std::minmax(a, b);
}

}  // namespace

Wires::Wires(EventQueue& events, const SimOptions& options, const std::vector<int>& node_of)
    : events_(events), options_(options), node_of_(node_of), node_busy_until_(node_of.size()) {
  std::ranges::copy_if(options.faults, std::back_inserter(faults_),
                       [](const Fault& fault) { return fault.rank != fault.other; });
}

Duration Wires::silent_at(int a, int b) const {
  Duration first = forever;
  for (const Fault& fault : faults_) {
    if (!is_on_link(fault, Fault::Kind::cut, a, b) || fault.length < options_.host_timeout)
      continue;
    const Duration moment = later(fault.at, options_.host_timeout);
    if (moment > events_.now()) first = std::min(first, moment);
  }
  return first;
}

Duration Wires::arrival(int from, int to, std::size_t bytes, Duration& busy_until) {
  const Duration now = events_.now();
  if (now < Duration()) {
    // The rendezvous answers one rank after another, so only a few are at work at a time.
    const bool is_rendezvous = from == 0 && options_.ranks > 64;
    if (is_rendezvous) rendezvous_busy_until_ = std::max(now, rendezvous_busy_until_) + 200us;
    return (is_rendezvous ? rendezvous_busy_until_ : now) + events_.jitter(1us);
  }
  const bool near = !crosses_nodes(from, to);
  const LinkModel& model = model_of(from, to);
  const auto strikes = [&](const Fault& fault, Fault::Kind kind, Duration moment) {
    return is_on_link(fault, kind, from, to) && moment >= fault.at &&
           moment < later(fault.at, fault.length);
  };

  double factor = 1;
  for (const Fault& fault : faults_) {
    if (strikes(fault, Fault::Kind::slow, now)) factor *= fault.factor;
  }
  const auto scaled = [](double nanoseconds) {
    return Duration(static_cast<std::int64_t>(nanoseconds));
  };
  const double sending_ns = static_cast<double>(bytes) / model.bytes_per_second * 1e9;
  Duration start = std::max(now, busy_until);
  if (!near) {
    Duration& node_busy = node_busy_until_[node_of_[from]];
    node_busy = std::max(now, node_busy) + scaled(sending_ns);
    start = std::max(start, node_busy - scaled(sending_ns));
  }
  busy_until = start + scaled(sending_ns * factor);
  Duration moment = busy_until + scaled(static_cast<double>(model.latency.count()) * factor) +
                    events_.jitter(model.latency);

  // Being held up by one cut may lead into another.
  for (bool held_up = true; held_up && moment != forever;) {
    held_up = false;
    for (const Fault& fault : faults_) {
      if (!strikes(fault, Fault::Kind::cut, moment)) continue;
      moment = fault.length >= options_.host_timeout ? forever : fault.at + fault.length;
      held_up = true;
    }
  }
  return moment;
}

}  // namespace rondo::detail
