#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/loop.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <fmt/core.h>

#include <tuple>

namespace rondo::detail {

constinit thread_local Pool* current_pool = nullptr;

Task<> Fiber::with_frame(Task<> task) { co_await task; }

std::string Fiber::waits_for() const {
  if (wait_ == nullptr) return {};
  return aliases != nullptr ? aliases->apply(wait_->describe()) : wait_->describe();
}

void Fiber::cancel() {
  if (std::exchange(cancelled_, true)) return;
  if (wait_ != nullptr) {
    wait_->notice_cancellation();
    if (wait_->interrupted_) wait_->wake_first();
  } else if (Listed<InRunQueue>::linked()) {
    Loop::current().hurry(*this);
  }
}

void Fiber::resume() {
  resume_point_.resume();
  if (!task_.frame_.done()) return;
  std::exception_ptr failure = task_.frame_.promise().failure;
  task_ = {};
  Listed<InRank>::unlink();
  finished(std::move(failure));
}

void Wait::notice_cancellation() {
  if (on_cancel_ == OnCancel::fail) {
    interrupted_ = true;
  } else {
    forward_cancellation();
  }
}

void Wait::throw_cancelled() const {
  throw_if_cancelled();
  throw Error(Code::deadlock, "the wait can never end");
}

bool this_task_is_cancelled() noexcept {
  const Fiber* fiber =
      current_pool != nullptr ? static_cast<Loop*>(current_pool)->fiber() : nullptr;
  return fiber != nullptr && fiber->cancelled();
}

void throw_if_cancelled() {
  if (this_task_is_cancelled()) throw Error(Code::cancelled, "the task was cancelled");
}

void Loop::throw_outside_rank() {
  throw Error(Code::invalid_argument,
              "this call must be made by a task of a rank, and this thread is not running one");
}

void Loop::run(Fiber& fiber) {
  Fiber* outer = std::exchange(fiber_, &fiber);
  if (abandoned_) [[unlikely]] {
    fiber.cancelled_ = true;
  }
  show_handling(&fiber);
  fiber.resume();
  show_handling(fiber_ = outer);
}

void Loop::start_now(Fiber& fiber, Task<> task, bool cancelled) {
  fiber.adopt(std::move(task));
  fiber.cancelled_ = cancelled;
  fibers_.push_back(fiber);
  run(fiber);
}

void Loop::hurry(Fiber& fiber) noexcept {
  // Only once between two ordinary steps, or a loop of races would keep all others waiting.
  const auto step = static_cast<std::uint32_t>(steps_);
  if (std::exchange(fiber.hurried_at_, step) == step) return;
  fiber.Listed<InRunQueue>::unlink();
  hurried_.push_back(fiber);
}

void Loop::run_hurried() {
  while (!hurried_.empty()) run(hurried_.pop_front());
}

void Loop::take_step(Fiber& fiber) {
  fiber.Listed<InRunQueue>::unlink();
  ++steps_;
  run(fiber);
  run_hurried();
}

void Loop::run_ready() {
  run_hurried();
  // Each fiber gets a whole budget, so that a tell does not yield for the steps of others. The turn
  // ends once that much has been spent in all.
  for (int spent = 0; spent < kStepsATurn && !ready_.empty(); spent += 4) {
    budget_ = kStepsATurn;
    take_step(ready_.front());
    spent += kStepsATurn - budget_;
  }
}

void Loop::run_one(std::uint64_t choice) {
  constexpr std::uint64_t kCandidates = 32;  // Keeps a step cheap behind a long queue.
  if (!hurried_.empty() || ready_.empty()) return run_hurried();
  std::uint64_t count = 0;
  for (auto it = ready_.begin(); it != ready_.end() && count < kCandidates; ++it) ++count;
  auto chosen = ready_.begin();
  for (std::uint64_t skip = choice % count; skip > 0; --skip) ++chosen;
  budget_ = 1 + static_cast<int>((choice >> 32U) % kStepsATurn);
  cutting_in_ = (choice >> 60U) % 4 == 0;
  take_step(*chosen);
}

void Loop::abandon() {
  abandoned_ = true;
  for (Fiber& fiber : fibers_) fiber.cancel();
}

void Loop::place_timer(Timer* timer, std::size_t index) noexcept {
  const auto sooner = [](const Timer* a, const Timer* b) {
    return std::tie(a->deadline_, a->order_) < std::tie(b->deadline_, b->order_);
  };
  const auto move_here = [&](std::size_t from) {
    timers_[index] = timers_[from];
    timers_[index]->index_ = index;
    index = from;
  };
  while (index > 0 && sooner(timer, timers_[(index - 1) / 2])) move_here((index - 1) / 2);
  for (std::size_t child = 2 * index + 1; child < timers_.size(); child = 2 * index + 1) {
    if (child + 1 < timers_.size() && sooner(timers_[child + 1], timers_[child])) ++child;
    if (!sooner(timers_[child], timer)) break;
    move_here(child);
  }
  timers_[index] = timer;
  timer->index_ = index;
}

void Loop::fire_timers() {
  if (timers_.empty()) return;
  const Duration moment = now();
  while (next_deadline() <= moment) fire_next_timer();
}

void Loop::fire_next_timer() {
  if (timers_.empty()) fatal("a rank's tasks cannot be unwound, as one waits for nothing");
  Timer* timer = timers_.front();
  timer->disarm();
  timer->fire();
}

void Timer::arm_in(Duration delay) { arm_at(later(Loop::current().now(), delay)); }

void Timer::arm_at(Duration deadline) {
  disarm();
  if (deadline == forever) return;
  Loop& loop = Loop::current();
  loop.timers_.push_back(this);
  loop_ = &loop;
  deadline_ = deadline;
  order_ = loop.timers_armed_++;
  if (kind_ == Kind::work) ++loop.work_timers_;
  loop.place_timer(this, loop.timers_.size() - 1);
}

void Timer::disarm() noexcept {
  if (loop_ == nullptr) return;
  Loop& loop = *std::exchange(loop_, nullptr);
  if (kind_ == Kind::work) --loop.work_timers_;
  Timer* last = loop.timers_.back();
  loop.timers_.pop_back();
  if (last != this) loop.place_timer(last, index_);
}

Task<> sleep_until(Duration deadline, Timer::Kind kind) {
  WaitQueue due;
  TimerFor timer([&due] { due.wake_all(); }, kind);
  timer.arm_at(deadline);
  const auto what = [&]() -> std::string {
    if (kind == Timer::Kind::watchdog) return "";
    if (deadline == forever) return "the end of an endless sleep";
    return fmt::format("a sleep that ends in {}", to_text(deadline - Loop::current().now()));
  };
  co_await due.wait(what, deadline == forever ? Wait::Kind::endless : Wait::Kind::quiet);
}

Task<> sleep_for(Duration delay, Timer::Kind kind) {
  co_await sleep_until(later(Loop::current().now(), delay), kind);
}

std::string to_text(Duration duration) {
  const double seconds = to_seconds(duration);
  if (seconds >= 100) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 1) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 1e-3) return fmt::format("{:.3g} ms", seconds * 1e3);
  return fmt::format("{:.3g} us", seconds * 1e6);
}

}  // namespace rondo::detail
