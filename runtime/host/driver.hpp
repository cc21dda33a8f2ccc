#pragma once
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/host/announcer.hpp>
#include <rondo/runtime/host/lifecycle.hpp>
#include <rondo/runtime/host/sigterm.hpp>
#include <rondo/runtime/host/stall_detector.hpp>
#include <rondo/runtime/host/system_platform.hpp>
#include <rondo/runtime/host/workers.hpp>
#include <rondo/runtime/join/machine.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/net/reactor.hpp>

namespace rondo::detail {

/// Drives a real rank from an executor, in short steps with the executor's other work between
/// them. When there is nothing to do, it leaves only waits there, so the executor's thread sleeps.
class Driver : public Host, public Reactor, public std::enable_shared_from_this<Driver> {
 public:
  enum class PollPolicy : std::uint8_t {
    own_thread,  ///< May poll for a moment before it sleeps.
    never,       ///< Inside a host's event loop.
  };
  using Done = std::function<void(std::exception_ptr)>;

  Driver(std::unique_ptr<Executor> executor, Settings settings, PollPolicy policy);
  /// If the executor was given up while the rank still ran, unwinds the rank's tasks.
  ~Driver() override;

  /// Safe on any thread. `done` is called on the executor, when the rank has left no work there.
  void start(App app, Done done);
  Engine& engine() noexcept { return rank_.engine; }
  bool is_done() const noexcept { return rank_.done(); }
  bool end_early(const std::exception_ptr& cause) { return rank_.end_early(cause); }
  Platform& platform() noexcept { return platform_; }

  Duration now() const override { return std::chrono::steady_clock::now() - began_; }
  Duration last_tick() const override;
  void on_sigterm(const OnSigterm& action) override;
  std::shared_ptr<CallQueue> call_queue() override { return call_queue_; }
  bool shares_executor() const override { return true; }
  Executor& executor() override { return *executor_; }
  void stir() override;

 protected:
  /// Has `stir` called at that moment of the rank's time.
  virtual void wake_at(Duration deadline);
  /// Work was put on the executor, perhaps from another thread.
  virtual void posted() {}
  void set_policy(PollPolicy policy) noexcept { policy_ = policy; }
  /// Has the step that is running end soon, as its thread has other things to do.
  void cut_step_short() noexcept { cut_short_ = true; }
  /// As `try_to_begin`, between two steps, for whoever may run the executor.
  bool begin_now(const std::shared_ptr<Submission>& submission);
  /// A derived class must call this before its own parts go.
  void unwind() noexcept;

 private:
  Task<> offload(std::function<void()> job) override;
  std::uint64_t random() override;
  bool may_wake_rank() const override { return offloads_ > 0 || rank_.engine.is_open_to_host; }
  void tell_launcher_of_loss(int rank) override;
  void tell_launcher_of_eviction(const RankSet& ranks) override;
  std::unique_ptr<Termination> defer_termination() override;
  void detect_stalls() override;
  bool is_due_a_turn() override;
  bool spin_until(const Flag& flag, std::uint64_t value) override;

  void met();
  void regrouped();
  void share_cores_with(const std::vector<PeerInfo>& peers, int place);
  void wake_up();
  void step();
  bool turn();
  /// Takes turns for a short while. False once the rank has been quiet long enough to sleep.
  bool work_and_poll();
  void give_way(Duration moment);
  void alarm_rang();
  void finish();

  std::unique_ptr<Executor> executor_;
  Settings settings_;
  PollPolicy policy_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::optional<Duration> alarm_;  // Set while asleep, which keeps the driver and the loop alive.
  std::shared_ptr<CallQueue> call_queue_;
  SystemPlatform platform_{*this};
  Lifecycle rank_;
  Announcer announcer_{rank_, settings_};
  std::shared_ptr<SigtermListener> sigterm_;
  Seat seat_;
  bool oversubscribed_ = false;
  Done done_;
  Duration busy_at_{};
  Duration tick_{};  // When a turn was last due.
  int offloads_ = 0;
  int contested_yields_ = 0;  // In a row, during which something else ran on this core.
  bool step_posted_ = false;
  bool amid_traffic_ = false;  // A frame has moved since the rank last slept.
  bool asleep_ = false;
  bool has_slept_ = true;  // Since it last spun on a core that it shares.
  bool cut_short_ = false;
  bool has_begun_work_ = false;  // Between two steps.
  std::optional<StallDetector> stall_detector_;
  Workers workers_;
};

}  // namespace rondo::detail
