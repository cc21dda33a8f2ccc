#pragma once
#include <rondo/runtime/task/loop.hpp>

#include <algorithm>
#include <coroutine>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo::detail {

/// The one way in which a fiber suspends. So cancellation reaches every kind of wait, and a report
/// can say what each one is for.
class Wait : public Listed<>, public Awaitable {
 public:
  enum class OnCancel : std::uint8_t {
    fail,  ///< Throw `Code::cancelled`.
    stay,  ///< Go on waiting, because something else is still using the fiber's memory.
  };

  enum class Kind : std::uint8_t {
    work,     ///< For something that is under way. A long one is warned of.
    input,    ///< The same for something that need never come, so its fiber is idle.
    quiet,    ///< It is meant to be long, or has a warning of its own.
    endless,  ///< It is meant to last until it is cancelled.
  };

  Wait(List<Wait>* queue, OnCancel on_cancel, Kind kind = Kind::work) noexcept
      : queue_(queue), on_cancel_(on_cancel), kind_(kind) {}
  virtual ~Wait() = default;

  /// Completes "waits for ...". Empty for a wait that is of no interest.
  virtual std::string describe() const = 0;
  /// The same, but a wait for other fibers says what those wait for.
  virtual std::string describe_deeply() const { return describe(); }
  Kind kind() const noexcept { return kind_; }
  virtual bool is_for_input() const { return kind_ == Kind::input || kind_ == Kind::endless; }
  /// The fibers of which one must go on before this can end. Empty if something else may end it.
  virtual std::vector<const Fiber*> blockers() const { return {}; }

  void wake() noexcept {
    unlink();
    fiber_->wait_ = nullptr;
    loop_->schedule(*fiber_);
  }
  /// The same, but see `Loop::hurry`.
  void wake_first() noexcept {
    wake();
    loop_->hurry(*fiber_);
  }
  /// Has it throw `Code::deadlock`, unless it must stay.
  void interrupt() noexcept {
    interrupted_ = on_cancel_ == OnCancel::fail;
    if (interrupted_) wake();
  }

  bool await_ready() {
    loop_ = &Loop::current();
    fiber_ = loop_->fiber();
    if (fiber_->cancelled()) [[unlikely]] {
      notice_cancellation();
    }
    return interrupted_;
  }
  void await_suspend(std::coroutine_handle<> resume_point) noexcept {
    fiber_->resume_point_ = resume_point;
    fiber_->wait_ = this;
    if (queue_ != nullptr) queue_->push_back(*this);
  }
  void await_resume() const {
    if (interrupted_) [[unlikely]] {
      throw_cancelled();
    }
  }

  Duration warning_due{};  ///< For the WaitMonitor. Zero until that has seen it.

 protected:
  /// For a wait that stays: passes the cancellation on to whatever it waits for.
  virtual void forward_cancellation() {}

 private:
  friend Fiber;

  void notice_cancellation();
  [[noreturn]] void throw_cancelled() const;

  List<Wait>* queue_;
  Loop* loop_ = nullptr;
  Fiber* fiber_ = nullptr;
  OnCancel on_cancel_;
  Kind kind_;
  bool interrupted_ = false;
};

/// A wait that `why`, a string or a function that gives one, describes. The function runs only for
/// a report, and must own nothing, as g++ 12 would destroy it twice.
template <class Why>
class WaitFor final : public Wait {
  static_assert(std::is_trivially_destructible_v<Why>);

 public:
  WaitFor(List<Wait>* queue, OnCancel on_cancel, Kind kind, Why why)
      : Wait(queue, on_cancel, kind), why_(why) {}

  std::string describe() const override {
    if constexpr (std::is_invocable_v<Why>) {
      return why_();
    } else {
      return why_;
    }
  }

 private:
  Why why_;
};

/// A condition variable for fibers: `while (!condition) co_await queue.wait("what for");`.
class WaitQueue {
 public:
  template <class Why>
  WaitFor<Why> wait(Why why, Wait::OnCancel on_cancel = Wait::OnCancel::fail) {
    return {&waits_, on_cancel, Wait::Kind::work, why};
  }
  template <class Why>
  WaitFor<Why> wait(Why why, Wait::Kind kind) {
    return {&waits_, Wait::OnCancel::fail, kind, why};
  }

  bool empty() const noexcept { return waits_.empty(); }
  void wake_one() noexcept {
    if (!waits_.empty()) waits_.front().wake();
  }
  void wake_all() noexcept {
    while (!waits_.empty()) waits_.front().wake();
  }
  List<Wait>& list() noexcept { return waits_; }

 private:
  List<Wait> waits_;
};

/// Goes to the back of the run queue.
class Yield final : public Wait {
 public:
  explicit Yield(OnCancel on_cancel = OnCancel::fail) noexcept : Wait(nullptr, on_cancel) {}
  std::string describe() const override { return "its turn"; }
  void await_suspend(std::coroutine_handle<> resume_point) noexcept {
    Wait::await_suspend(resume_point);
    wake();
  }
};

Task<> sleep_until(Duration deadline, Timer::Kind kind = Timer::Kind::work);
Task<> sleep_for(Duration delay, Timer::Kind kind = Timer::Kind::work);
/// A sleep that a report calls by its reason, which completes "waits for ...".
template <class Why>
Task<> pause_for(Duration delay, Why why, Wait::OnCancel on_cancel = Wait::OnCancel::fail) {
  WaitQueue due;
  TimerFor timer([&due] { due.wake_all(); });
  timer.arm_in(delay);
  co_await due.wait(why, on_cancel);
}

/// `moment + delay`, or `forever` where that is beyond the clock.
inline Duration later(Duration moment, Duration delay) noexcept {
  return delay >= forever - std::max(moment, Duration()) ? forever : moment + delay;
}

/// Such as "1.5 s" or "20 ms".
std::string to_text(Duration duration);

}  // namespace rondo::detail
