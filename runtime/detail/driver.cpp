#include <rondo/runtime/detail/driver.hpp>
#include <rondo/runtime/launch/loss_note.hpp>
#include <rondo/runtime/launch/membership.hpp>

#include <sched.h>
#include <sodium/randombytes.h>

namespace rondo::detail {
namespace {

using namespace std::chrono_literals;

/// How long a step may keep Asio from its sockets and timers, when busy and when only polling.
constexpr Duration kBusyStep = 100us;
constexpr Duration kQuietStep = 10us;
/// Waking costs tens of microseconds, so a shorter wait is polled through.
constexpr Duration kPollTime = 200us;
/// Amid traffic the next frame is usually on its way, and a big one takes longer than that.
constexpr Duration kPollTimeAmidTraffic = 1ms;

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

template <class Function>
Callback callback_of(Function function) {
  return {std::make_shared<Function>(std::move(function)),
          [](void* kept) { (*static_cast<Function*>(kept))(); }};
}

}  // namespace

Driver::Driver(std::unique_ptr<Executor> executor, Settings settings, Manners manners)
    : executor_(std::move(executor)),
      settings_(std::move(settings)),
      manners_(manners),
      engine_(std::make_unique<Engine>(*this, settings_.rank, settings_.size, settings_.limits)),
      membership_(std::make_unique<Membership>(*engine_, *this, settings_)) {
  inbox_ = std::make_shared<Inbox>(engine_->loop, engine_->unobserved);
}

Driver::~Driver() { unwind(); }

void Driver::unwind() noexcept {
  if (!done_) return;
  done_ = nullptr;
  step_posted_ = true;  // Nothing may be posted any more.
  inbox_->open([] {});
  const Loop::Entered entered(engine_->loop);
  engine_->crash();
  while (!engine_->done()) {
    if (turn()) continue;
    if (offloads_ > 0) {
      std::this_thread::sleep_for(1ms);
    } else {
      engine_->loop.fire_next_timer();
    }
  }
  inbox_->close(engine_->failure_as_error());
}

void Driver::start(App app, Done done) {
  done_ = std::move(done);
  engine_->start(std::move(app));
  const Callback wake = callback_of([weak = weak_from_this()] {
    if (const std::shared_ptr<Driver> self = weak.lock()) self->stir();
  });
  inbox_->open([this, wake] {
    executor_->post(wake);
    posted();
  });
  stir();
}

void Driver::stir() {
  if (std::exchange(step_posted_, true)) return;
  executor_->post(Callback::to<&Driver::step>(shared_from_this()));
}

bool Driver::turn() {
  Engine& engine = *engine_;
  bool progress = engine.router.poll();
  amid_traffic_ |= progress;
  progress |= inbox_->drain();
  if (!progress && !engine.loop.has_ready()) return false;
  engine.loop.run_ready();
  engine.end_turn();
  return true;
}

bool Driver::work_and_poll() {
  Engine& engine = *engine_;
  if (manners_ == Manners::guest) return turn();
  const bool oversubscribed = membership_->oversubscribed();
  const Duration began = now();
  for (unsigned idle_turns = 0; !engine.done();) {
    const bool progress = turn();
    if (std::exchange(cut_short_, false)) break;
    if (!progress && !engine.router.has_links()) return false;
    if (!progress && !oversubscribed && ++idle_turns % 16 != 0) {
      relax();
      continue;
    }
    const Duration moment = now();
    if (progress) busy_at_ = moment;
    const Duration quiet = moment - busy_at_;
    if (quiet > (amid_traffic_ ? kPollTimeAmidTraffic : kPollTime)) return amid_traffic_ = false;
    if (!progress && (oversubscribed || quiet > kQuietStep)) give_way(moment);
    if (moment - began > (quiet > kQuietStep ? kQuietStep : kBusyStep)) break;
    if (moment >= engine.loop.next_deadline()) break;
  }
  return true;
}

/// The rank that this one waits for may need this very core. If it keeps doing so although there
/// are enough, the kernel would take up to a second to part the two, but it moves one that wakes.
void Driver::give_way(Duration moment) {
  constexpr int kMostContested = 16;
  ::sched_yield();
  if (membership_->oversubscribed()) return;
  contested_yields_ = now() - moment > kQuietStep ? contested_yields_ + 1 : 0;
  if (contested_yields_ % kMostContested == kMostContested - 1) std::this_thread::sleep_for(1us);
}

/// Once for each tick of the kernel's clock, which is the cheapest time to read.
bool Driver::is_due_a_turn() {
  timespec moment{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &moment);
  return std::exchange(tick_, moment.tv_nsec) != moment.tv_nsec;
}

bool Driver::spin_until(const Flag& flag, std::uint64_t value) {
  constexpr int kYields = 8;
  constexpr int kLooksBetweenClocks = 64;
  if (manners_ == Manners::guest || engine_->loop.has_ready()) return false;
  if (membership_->oversubscribed()) {
    if (std::exchange(has_slept_, false)) membership_->spread_out();
    for (int i = 0; i < kYields && !has_reached(flag, value); ++i) ::sched_yield();
    return has_reached(flag, value);
  }
  for (Duration until = forever;;) {
    for (int i = 0; i < kLooksBetweenClocks; ++i) {
      if (has_reached(flag, value)) return true;
      relax();
    }
    const Duration moment = now();
    if (moment > until) return false;
    until = std::min(until, moment + kQuietStep);
  }
}

void Driver::step() {
  Engine& engine = *engine_;
  const Loop::Entered entered(engine.loop);
  if (std::exchange(asleep_, false)) engine.router.end_sleep();
  engine.loop.fire_timers();
  const bool awake = work_and_poll();
  if (engine.done()) return finish();  // With `step_posted_` left set, there is no further step.
  step_posted_ = false;
  const Duration flush_due = engine.tracer ? engine.tracer->flush_when_due() : forever;
  if (!awake) {
    asleep_ = has_slept_ = true;
    if (engine.router.prepare_sleep())
      return wake_at(std::min(engine.loop.next_deadline(), flush_due));
  }
  stir();
}

void Driver::wake_at(Duration deadline) {
  // An earlier alarm does no harm, and moving it costs a system call.
  if (alarm_ && *alarm_ <= deadline) return;
  alarm_ = deadline;
  executor_->set_alarm(began_ + std::min<Duration>(deadline, now() + 24h),
                       Callback::to<&Driver::alarm_rang>(shared_from_this()));
}

void Driver::alarm_rang() {
  alarm_.reset();
  stir();
}

void Driver::finish() {
  inbox_->close(engine_->failure_as_error());
  executor_->cancel_alarm();
  executor_->post(callback_of(
      [done = std::exchange(done_, nullptr), failure = engine_->failure()] { done(failure); }));
}

Task<> Driver::join() { return membership_->join(); }
Task<> Driver::leave() { return membership_->leave(); }

void Driver::tell_launcher_of_loss(int rank) {
  if (!settings_.launcher.empty()) send_loss_note(settings_.launcher, settings_.rank, rank);
}

Task<> Driver::offload(std::function<void()> job) {
  bool done = false;
  WaitQueue finished;
  workers_.run([&, inbox = inbox_] {
    job();
    inbox->post([&] {
      done = true;
      finished.wake_all();
    });
  });
  ++offloads_;
  while (!done) co_await finished.wait("an offloaded job", Wait::OnCancel::stay);
  --offloads_;
}

std::uint64_t Driver::random() {
  std::uint64_t bits = 0;
  randombytes_buf(&bits, sizeof bits);
  return bits;
}

}  // namespace rondo::detail
