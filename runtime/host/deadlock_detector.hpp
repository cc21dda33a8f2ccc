#pragma once
#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/task/wait_monitor.hpp>

namespace rondo::detail {

/// Ends a job that can go no further.
///
/// The lowest rank that is left, when it is idle, surveys the others. If twice in a row all are
/// idle, no frame is in flight, and nothing has happened in between, then there was a moment at
/// which that held everywhere at once.
///
/// A rank is not idle while it has a timer, an offloaded job, a `Handle` or a host's loop that
/// could wake it.
class DeadlockDetector final : private ChannelHandler, private Timer {
 public:
  DeadlockDetector(Engine& engine, Network& network, WaitMonitor& monitor);

  /// Nothing has happened on this rank for a while.
  void suspect();
  void stop();

 private:
  bool is_idle() const;
  void begin_survey();
  void fire() override;
  void end_job(const Error& report);

  void answer(int initiator, std::uint64_t question, Findings& findings) override;
  void on_frame(int peer, const Frame& frame) override;

  Engine& engine_;
  Network& network_;
  WaitMonitor& monitor_;
  std::optional<Surveys::Survey> survey_;
  std::optional<std::pair<int, std::uint64_t>> still_;  // The last survey's ranks and activity.
  std::uint64_t steps_ = 0;                             // Of this rank, at the last survey.
  Duration pause_{};
  bool is_stopped_ = false;
  bool has_reported_ = false;
};

}  // namespace rondo::detail
