#pragma once
#include <rondo/runtime/detail/loop.hpp>

#include <set>
#include <string>
#include <vector>

namespace rondo::detail {

/// Looks over a rank's waits now and then, so that no wait itself needs a timer or the clock. It
/// warns once of each that is long, and fails the rank if some can never end.
class WaitMonitor final : private Timer {
 public:
  explicit WaitMonitor(Engine& engine) : Timer(Kind::watchdog), engine_(engine) {}

  /// Something has happened on the rank. One at rest is left to sleep.
  void stir() {
    if (!stirred_) [[unlikely]] {
      look_soon();
    }
  }
  using Timer::disarm;

 private:
  void look_soon();
  void fire() override;
  /// Gives when the next warning is due.
  Duration warn_of_long_waits();
  /// All fibers, if nothing at all can wake the rank.
  std::vector<const Fiber*> stuck_alone() const;
  /// Those that wait only for one another, whatever else goes on.
  std::vector<const Fiber*> stuck_in_cycles() const;
  void report_deadlock(const std::vector<const Fiber*>& stuck);

  Engine& engine_;
  std::set<std::string> warned_;
  bool stirred_ = false;
};

}  // namespace rondo::detail
