#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/detail/inbox.hpp>
#include <rondo/runtime/detail/layout.hpp>
#include <rondo/runtime/detail/limits.hpp>
#include <rondo/runtime/detail/scope.hpp>
#include <rondo/runtime/detail/trace.hpp>
#include <rondo/runtime/detail/unobserved.hpp>
#include <rondo/runtime/detail/wait_monitor.hpp>
#include <rondo/runtime/transport/router.hpp>

#include <memory>
#include <typeindex>

namespace rondo::detail {

class Actors;
class Reactor;

/// All that differs between a real rank and a simulated one.
class Host : public Clock {
 public:
  /// Meets the other ranks, and gives the engine its layout, its network and its tracer.
  virtual Task<> join() = 0;
  /// Ends whatever `join` left running. Never throws.
  virtual Task<> leave() = 0;
  /// Runs `job`, which does not throw, off the loop, and returns when it is done.
  virtual Task<> offload(std::function<void()> job) = 0;
  virtual std::uint64_t random() = 0;
  /// Null where the user's own Asio operations cannot run.
  virtual Reactor* shared_reactor() = 0;
  /// Null where no other thread may come in.
  virtual std::shared_ptr<Inbox> inbox() = 0;
  /// Whether anything but its peers and its timers may yet give the rank work. A simulation looks
  /// for deadlocks of the whole job by itself.
  virtual bool may_wake_rank() const { return true; }
  /// Lets a launcher know which rank failed before this one, whatever becomes of this one.
  virtual void tell_launcher_of_loss(int /*rank*/) {}

  // A task that waits only for flags can do without the loop, which is much quicker.

  /// Whether the task should suspend all the same, so that links and timers get their turn.
  virtual bool is_due_a_turn() { return true; }
  /// Polls for a moment, if that keeps nobody waiting. False if the flag has not reached `value`.
  virtual bool spin_until(const Flag& /*flag*/, std::uint64_t /*value*/) { return false; }
};

/// One rank: its parts, and its life from joining the job to saying goodbye.
class Engine {
 public:
  Engine(Host& host, int id, int size, const Limits& limits);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  void start(App app);
  bool done() const noexcept { return done_; }
  /// The first failure that nobody handled.
  const std::exception_ptr& failure() const noexcept { return failure_; }
  std::optional<Error> failure_as_error() const;

  /// Ends the rank over a failure that nobody can handle.
  void fail(const std::exception_ptr& failure);
  Crew::Report reporter() {
    return [this](const std::exception_ptr& failure) { fail(failure); };
  }
  /// For each `Code::rank_lost` that the rank hears of.
  void note_loss(const Error& loss);
  /// Ends the rank as if its process had been killed, except that destructors run.
  void crash();
  bool has_joined() const noexcept { return joined_; }
  Task<> joined();
  /// Whether the program has ended, so that no new work may start.
  bool ending() const noexcept { return ending_; }

  /// What has to follow any run of fibers.
  void end_turn();
  /// Some lines that say what this rank is waiting for.
  std::string describe_waits() const;
  std::string describe_waits(const std::vector<const Fiber*>& fibers) const;

  Rank& rank() const noexcept { return *rank_; }

  /// This rank's one T, made as `T(engine)` when it is first asked for. The rooms above the runtime
  /// keep their state here.
  template <class T>
  T& service() {
    std::shared_ptr<void>& held = services_[typeid(T)];
    if (!held) held = std::make_shared<T>(*this);
    return *static_cast<T*>(held.get());
  }

  Host& host;
  const int id;
  const int size;
  const Limits limits;
  Loop loop;
  Router router;
  std::shared_ptr<const Layout> layout = std::make_shared<Layout>();
  const std::shared_ptr<UnobservedErrors> unobserved = std::make_shared<UnobservedErrors>();
  std::unique_ptr<Tracer> tracer;
  std::unique_ptr<Actors> actors;
  /// Whether the host has been given a way to bring work: a Handle, or the executor.
  bool is_open_to_host = false;
  std::uint64_t failed_submissions = 0;
  int submissions = 0;  ///< Jobs from other threads that have not ended.
  WaitQueue changed;    ///< Woken when one of those ends, and when the rank has joined its job.

 private:
  class Life final : public Fiber {
   public:
    explicit Life(Engine& engine) : engine_(engine) {}
    std::string name() const override { return "the ending rank"; }

   private:
    void finished(std::exception_ptr failure) override;
    Engine& engine_;
  };

  Task<> live(App app);
  Task<> join_and_run(const App& app);
  Task<> record_failure(Task<> step);
  void fail_if_anything_was_lost();

  std::unique_ptr<Rank> rank_;
  std::map<std::type_index, std::shared_ptr<void>> services_;
  Life life_{*this};
  Scope program_;
  WaitMonitor monitor_{*this};
  std::exception_ptr failure_;
  bool joined_ = false;
  bool noted_loss_ = false;
  bool ending_ = false;
  bool done_ = false;
};

}  // namespace rondo::detail
