#pragma once
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/host/deadlock_detector.hpp>
#include <rondo/runtime/join/joiner.hpp>
#include <rondo/runtime/rank.hpp>

namespace rondo::detail {

/// Owns the parts of one rank, and takes it from joining its job to leaving it.
class Lifecycle {
 public:
  struct Hooks {
    /// Once it has its place. A rank that is alone has a directory with no peers.
    std::function<void()> met;
    std::function<Task<>()> before_program;
    /// For each change of its Admissions.
    std::function<void()> regrouped;
  };

  /// `settings` must outlive it. Its limits are for joining, and `limits` for the program.
  Lifecycle(Host& host, Platform& platform, const Settings& settings, const Limits& limits,
            Hooks hooks);
  Lifecycle(const Lifecycle&) = delete;
  Lifecycle& operator=(const Lifecycle&) = delete;
  ~Lifecycle();

  void start(App app);
  const std::string& secret() const noexcept { return joiner_.secret(); }
  bool done() const noexcept { return done_; }
  /// Ends the rank as if its process had been killed, except that destructors run.
  void crash();
  /// Cancels the program, and lets the actors finish as if it had returned. The rank then fails
  /// with `cause`. False if it was ending anyway.
  bool end_early(const std::exception_ptr& cause);
  /// What has to follow any run of fibers.
  void end_turn() {
    remote_->pay_credits();
    if (!done_) monitor_.stir();
  }

  Engine engine;
  Network network;

 private:
  class Life final : public Fiber {
   public:
    explicit Life(Lifecycle& rank) : rank_(rank) {}
    std::string name() const override { return "the ending rank"; }

   private:
    void finished(std::exception_ptr failure) override;
    Lifecycle& rank_;
  };

  Task<> live(App app);
  Task<> join_and_run(const App& app);
  Task<> run_program(const App& app);
  Task<> record_failure(Task<> step);
  void fail_if_anything_was_lost();

  Platform& platform_;
  const Settings& settings_;
  Hooks hooks_;
  Joiner joiner_;
  std::optional<Actors> actors_;
  std::optional<RemoteActors> remote_;
  Rank rank_;
  Life life_{*this};
  Scope program_;
  WaitMonitor monitor_;
  DeadlockDetector detector_;
  std::exception_ptr early_end_;
  // So that the others hear of the early end, and not of the calls that it cancels.
  std::optional<Loop::Unwinding> unwinding_;
  bool done_ = false;
};

}  // namespace rondo::detail
