#pragma once
#include <rondo/runtime/base/list.hpp>
#include <rondo/runtime/base/pool.hpp>
#include <rondo/runtime/task/fiber.hpp>
#include <rondo/runtime/time.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace rondo::detail {

class Engine;

/// Something to do at a moment of the rank's time. Destruction disarms it.
class Timer {
 public:
  /// A watchdog only looks for trouble, so a simulation with no other timer left is deadlocked.
  enum class Kind : std::uint8_t { work, watchdog };

  explicit Timer(Kind kind = Kind::work) : kind_(kind) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  virtual ~Timer() { disarm(); }

  void arm_in(Duration delay);
  void arm_at(Duration deadline);
  void disarm() noexcept;
  /// For the next time that it is armed.
  void set_kind(Kind kind) noexcept {
    disarm();
    kind_ = kind;
  }
  bool armed() const noexcept { return loop_ != nullptr; }

 protected:
  virtual void fire() = 0;

 private:
  friend Loop;
  Loop* loop_ = nullptr;
  Duration deadline_{};
  std::uint64_t order_ = 0;
  std::size_t index_ = 0;
  Kind kind_;
};

template <class Action>
class TimerFor final : public Timer {
 public:
  explicit TimerFor(Action action, Kind kind = Kind::work)
      : Timer(kind), action_(std::move(action)) {}

 private:
  void fire() override { action_(); }
  Action action_;
};

/// Where a loop's time comes from.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Duration now() const = 0;
  /// Quicker to read, some milliseconds coarse, and counted from any moment.
  virtual Duration last_tick() const { return now(); }
};

/// One rank's run queue and timers. It never blocks: whoever drives the rank decides when to wait.
class Loop : public Pool {
 public:
  /// Makes a loop the current one on this thread for as long as it lives.
  class Entered {
   public:
    explicit Entered(Loop& loop) noexcept : outer_(std::exchange(current_pool, &loop)) {}
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;
    ~Entered() { current_pool = outer_; }

   private:
    Pool* outer_;
  };

  Loop(const Clock& clock, Engine* engine) : clock_(clock), engine_(engine) {}

  /// Throws `Code::invalid_argument` on a thread that is not driving a rank.
  static Loop& current() {
    if (current_pool == nullptr) [[unlikely]] {
      throw_outside_rank();
    }
    return static_cast<Loop&>(*current_pool);
  }

  Duration now() const { return clock_.now(); }
  Duration last_tick() const { return clock_.last_tick(); }
  Engine& engine() const noexcept { return *engine_; }
  /// The fiber that is running. Null between fibers.
  Fiber* fiber() const noexcept { return fiber_; }

  /// Queues `task` to run as `fiber`.
  void start(Fiber& fiber, Task<> task) {
    fiber.adopt(std::move(task));
    fibers_.push_back(fiber);
    schedule(fiber);
  }
  /// Runs `task` as `fiber` up to its first wait, which fixes the order in which siblings begin.
  void start_now(Fiber& fiber, Task<> task, bool cancelled);
  void schedule(Fiber& fiber) noexcept { ready_.push_back(fiber); }
  /// Moves a queued fiber ahead of all that were not hurried. Cancelled tasks unwind in this way,
  /// and their owner goes on. So a value climbs through nested races before any rival has run.
  void hurry(Fiber& fiber) noexcept;

  /// Whether an idle fiber's next step may be taken right now, on the caller's stack, as if it had
  /// been at the head of the queue. It counts as a step.
  bool may_cut_in() noexcept { return cutting_in_ && !spend(); }
  /// Makes `fiber` the running one for the length of such a step, and gives the one that was.
  Fiber* swap_fiber(Fiber* fiber) noexcept { return std::exchange(fiber_, fiber); }

  bool has_ready() const noexcept { return !ready_.empty() || !hurried_.empty(); }
  /// How many fibers have been run in their turn.
  std::uint64_t steps() const noexcept { return steps_; }
  /// Runs queued fibers in order, for a bounded amount of work.
  void run_ready();
  /// Runs one queued fiber, which `choice` picks, and those that it hurries.
  void run_one(std::uint64_t choice);

  /// Counts one step that did not have to wait. True when it is time to let others run.
  bool spend() noexcept { return --budget_ <= 0; }

  void fire_timers();
  /// Fires the soonest timer, due or not. For a rank that is being unwound.
  void fire_next_timer();
  Duration next_deadline() const noexcept {
    return timers_.empty() ? forever : timers_.front()->deadline_;
  }
  bool has_work_timers() const noexcept { return work_timers_ > 0; }

  /// Cancels every fiber, shielded or not, now and from now on.
  void abandon();
  bool abandoned() const noexcept { return abandoned_; }

  const List<Fiber, InRank>& fibers() const noexcept { return fibers_; }

  /// Lives while a failure or a cancellation is on its way up, and so may yet end the rank.
  class Unwinding {
   public:
    explicit Unwinding(Loop& loop) noexcept : loop_(loop) { ++loop_.unwinding_; }
    Unwinding(const Unwinding&) = delete;
    Unwinding& operator=(const Unwinding&) = delete;
    ~Unwinding() { --loop_.unwinding_; }

   private:
    Loop& loop_;
  };
  bool is_unwinding() const { return unwinding_ > 0 || now() < host_unwinds_until; }
  /// The same for an exception on another thread, of which only the start is known.
  Duration host_unwinds_until{};

  /// `Fiber::handling` of what runs just now, for a thread that watches.
  std::atomic<std::uint32_t> handling = 0;
  void show_handling(const Fiber* fiber) noexcept {
    handling.store(fiber != nullptr ? fiber->handling : 0, std::memory_order_relaxed);
  }

 private:
  friend Timer;
  static constexpr int kStepsATurn = 256;

  [[noreturn]] static void throw_outside_rank();
  void run(Fiber& fiber);
  void run_hurried();
  void take_step(Fiber& fiber);
  void place_timer(Timer* timer, std::size_t index) noexcept;

  const Clock& clock_;
  Engine* engine_;
  Fiber* fiber_ = nullptr;
  List<Fiber, InRunQueue> ready_;
  List<Fiber, InRunQueue> hurried_;
  List<Fiber, InRank> fibers_;
  std::uint64_t steps_ = 1;
  int unwinding_ = 0;
  int budget_ = kStepsATurn;
  bool cutting_in_ = true;
  bool abandoned_ = false;
  std::vector<Timer*> timers_;  // A binary heap, soonest first.
  std::size_t work_timers_ = 0;
  std::uint64_t timers_armed_ = 0;
};

}  // namespace rondo::detail
