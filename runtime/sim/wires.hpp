#pragma once
#include <rondo/runtime/detail/layout.hpp>
#include <rondo/runtime/sim/agenda.hpp>
#include <rondo/runtime/simulate.hpp>
#include <rondo/runtime/transport/link.hpp>

#include <memory>
#include <utility>

namespace rondo::detail {

/// The simulated network: how long things take between ranks, and links that take that long.
class Wires {
 public:
  /// `wake` has a rank take a step now.
  Wires(Agenda& agenda, const SimOptions& options, const Layout& layout, SimReport& report,
        std::function<void(int rank)> wake);

  /// `a`'s end and `b`'s.
  std::pair<std::unique_ptr<Link>, std::unique_ptr<Link>> connect(int a, int b);
  /// When bytes that are sent now arrive, if nothing is ahead of them. `forever` if they never do.
  /// `busy_until` is when the sender's side of the link is free.
  Duration arrival(int from, int to, std::size_t bytes, Duration& busy_until);

 private:
  struct Pipe;
  class End;

  void wake_at(Duration moment, int rank);

  Agenda& agenda_;
  const SimOptions& options_;
  const Layout& layout_;
  SimReport& report_;
  std::function<void(int)> wake_;
  std::vector<Duration> node_busy_until_;
};

}  // namespace rondo::detail
