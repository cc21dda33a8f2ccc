#pragma once
#include <rondo/runtime/task/loop.hpp>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace rondo::detail {

/// Some lines that say what a rank is waiting for.
std::string describe_waits(const Engine& engine);

/// A report on a job stops at the first rank that takes it beyond this.
inline constexpr std::size_t kLongestWaitReport = 16'000;
/// `waits` has the lines of the lowest ranks among the `stuck`.
std::string wait_report(const std::string& headline, Duration moment,
                        const std::map<int, std::string>& waits, std::vector<int> stuck);

/// Looks over a rank's waits now and then, so that no wait itself needs a timer or the clock. It
/// warns once of each that is long, and fails the rank if some can never end.
class WaitMonitor final : private Timer {
 public:
  /// `on_look` is called each time, so also once after the rank has gone quiet.
  WaitMonitor(Engine& engine, std::function<void()> on_look)
      : Timer(Kind::watchdog), engine_(engine), on_look_(std::move(on_look)) {}

  /// Whether only another rank could wake this one, whose program does not mean to wait for ever.
  bool is_idle() const;
  /// Fails the rank, or if it has failed, the waits that cancellation has not reached.
  void break_deadlock(const Error& report);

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
  /// Those that wait only for one another, whatever else goes on.
  std::vector<const Fiber*> stuck_in_cycles() const;
  void break_deadlock(const Error& report, const std::vector<const Fiber*>& stuck);

  Engine& engine_;
  std::function<void()> on_look_;
  std::set<std::string> warned_;
  bool stirred_ = false;
};

}  // namespace rondo::detail
