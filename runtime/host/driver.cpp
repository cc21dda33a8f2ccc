#include <rondo/runtime/host/driver.hpp>
#include <rondo/runtime/task/log.hpp>

#include <sched.h>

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

Driver::Driver(std::unique_ptr<Executor> executor, Settings settings, PollPolicy policy)
    : executor_(std::move(executor)),
      settings_(std::move(settings)),
      policy_(policy),
      rank_(*this, platform_, settings_, settings_.limits,
            {.met = [this] { met(); }, .regrouped = [this] { regrouped(); }}) {
  call_queue_ = std::make_shared<CallQueue>(rank_.engine.loop, rank_.engine.unobserved);
  sigterm_ = std::make_shared<SigtermListener>(call_queue_);
}

Driver::~Driver() {
  unwind();
  sigterm_->close();
}

void Driver::unwind() noexcept {
  if (!done_) return;
  done_ = nullptr;
  step_posted_ = true;  // Nothing may be posted any more.
  call_queue_->open([] {});
  const Loop::Entered entered(rank_.engine.loop);
  rank_.crash();
  while (!rank_.done()) {
    if (turn()) continue;
    if (offloads_ > 0) {
      std::this_thread::sleep_for(1ms);
    } else {
      rank_.engine.loop.fire_next_timer();
    }
  }
  call_queue_->close(rank_.engine.failure_as_error());
}

void Driver::start(App app, Done done) {
  done_ = std::move(done);
  rank_.start(std::move(app));
  const Callback wake = callback_of([weak = weak_from_this()] {
    if (const std::shared_ptr<Driver> self = weak.lock()) self->stir();
  });
  call_queue_->open([this, wake] {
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
  Engine& engine = rank_.engine;
  bool progress = rank_.network.router.poll();
  amid_traffic_ |= progress;
  if (!call_queue_->is_empty()) progress |= call_queue_->drain();
  if (!progress && !engine.loop.has_ready()) return false;
  engine.loop.run_ready();
  rank_.end_turn();
  return true;
}

bool Driver::work_and_poll() {
  Engine& engine = rank_.engine;
  if (policy_ == PollPolicy::never) return turn();
  const Duration began = now();
  if (std::exchange(has_begun_work_, false)) busy_at_ = began;
  for (unsigned idle_turns = 0; !rank_.done();) {
    const bool progress = turn();
    if (std::exchange(cut_short_, false)) break;
    if (!progress && !rank_.network.router.has_links()) return false;
    if (!progress && !oversubscribed_ && ++idle_turns % 16 != 0) {
      relax();
      continue;
    }
    const Duration moment = now();
    if (progress) busy_at_ = moment;
    const Duration quiet = moment - busy_at_;
    if (quiet > (amid_traffic_ ? kPollTimeAmidTraffic : kPollTime)) return amid_traffic_ = false;
    if (!progress && (oversubscribed_ || quiet > kQuietStep)) give_way(moment);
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
  if (oversubscribed_) return;
  contested_yields_ = now() - moment > kQuietStep ? contested_yields_ + 1 : 0;
  if (contested_yields_ % kMostContested == kMostContested - 1) std::this_thread::sleep_for(1us);
}

Duration Driver::last_tick() const {
  timespec moment{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &moment);
  return std::chrono::seconds(moment.tv_sec) + Duration(moment.tv_nsec);
}

bool Driver::is_due_a_turn() {
  const Duration tick = Driver::last_tick();
  return std::exchange(tick_, tick) != tick;
}

bool Driver::spin_until(const Flag& flag, std::uint64_t value) {
  constexpr int kYields = 8;
  constexpr int kLooksBetweenClocks = 64;
  if (policy_ == PollPolicy::never || rank_.engine.loop.has_ready()) return false;
  if (oversubscribed_) {
    if (std::exchange(has_slept_, false)) take_seat(seat_);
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

bool Driver::begin_now(const std::shared_ptr<Submission>& submission) {
  if (!done_) return false;
  const Loop::Entered entered(rank_.engine.loop);
  call_queue_->note_driver();
  wake_up();
  stir();  // For whatever the work leaves to do.
  const bool has_begun = try_to_begin(*call_queue_, submission);
  if (has_begun && engine().loop.has_ready()) {  // What it has woken need not wait for Asio.
    engine().loop.run_ready();
    rank_.end_turn();
  }
  cut_short_ = false;
  has_begun_work_ = true;
  return has_begun;
}

void Driver::wake_up() {
  if (!std::exchange(asleep_, false)) return;
  rank_.network.router.end_sleep();
  if (stall_detector_) stall_detector_->rank_wakes();
}

void Driver::step() {
  Engine& engine = rank_.engine;
  const Loop::Entered entered(engine.loop);
  call_queue_->note_driver();
  wake_up();
  engine.loop.fire_timers();
  const bool awake = work_and_poll();
  if (rank_.done()) return finish();  // With `step_posted_` left set, there is no further step.
  step_posted_ = false;
  const Duration flush_due = engine.tracer ? engine.tracer->flush_when_due() : forever;
  if (!awake) {
    asleep_ = has_slept_ = true;
    if (stall_detector_) stall_detector_->rank_sleeps();
    if (rank_.network.router.prepare_sleep())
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
  announcer_.ended();
  stall_detector_.reset();
  sigterm_->close();
  call_queue_->close(rank_.engine.failure_as_error());
  executor_->cancel_alarm();
  executor_->post(callback_of(
      [done = std::exchange(done_, nullptr), failure = rank_.engine.failure()] { done(failure); }));
}

void Driver::share_cores_with(const std::vector<PeerInfo>& peers, int place) {
  oversubscribed_ = is_oversubscribed(peers, place);
  seat_ = seat_of(peers, place);
  log(LogLevel::debug, [this] {
    return std::string(oversubscribed_
                           ? "shares its cores with other ranks, so yields them as it waits"
                           : "has a core to itself, so may poll as it waits");
  });
}

void Driver::regrouped() {
  const Network& network = rank_.network;
  if (network.admissions.standing() == Admissions::Standing::member) {
    const std::vector<int>& members = network.admissions.lineup().members;
    std::vector<PeerInfo> peers;
    peers.reserve(members.size());
    for (const int rank : members) peers.push_back(network.peers.info(rank));
    share_cores_with(peers,
                     static_cast<int>(std::ranges::find(members, engine().id) - members.begin()));
    make_room_for_links(static_cast<int>(members.size()));
  }
  announcer_.regrouped();
}

void Driver::on_sigterm(const OnSigterm& action) { sigterm_->listen(*executor_, action); }

std::unique_ptr<Termination> Driver::defer_termination() { return sigterm_->defer(); }

void Driver::detect_stalls() {
  if (stall_detector_) return;
  const int rank = engine().id;
  stall_detector_.emplace(
      engine().loop, [this, rank, is_alone = engine().numbered == 1](const std::string& handler) {
        const std::string text =
            handler.empty() ? "" : handler + " has blocked the loop for over 1 s";
        announcer_.tell_launcher({.kind = LauncherNote::Kind::blocked, .text = text});
        if (text.empty() || log_level() < LogLevel::warning) return;
        write_log({LogLevel::warning, text + "; give long work to rondo::offload",
                   is_alone ? -1 : rank, now()});
      });
}

void Driver::met() {
  const Directory& directory = rank_.network.peers.layout->directory;
  const bool is_alone = directory.peers.empty();
  if (!is_alone && !engine().is_newcomer()) share_cores_with(directory.peers, engine().id);
  if (!is_alone) announcer_.joined();
  if (settings_.trace.empty()) return;
  const Duration since =
      std::chrono::system_clock::now().time_since_epoch() - Duration(directory.began_ns);
  rank_.engine.tracer =
      std::make_unique<Tracer>(rank_.engine.loop, engine().id, settings_.trace,
                               is_alone ? random() : stable_hash(directory.token),
                               now() - (is_alone ? Duration() : std::max(since, Duration())));
}

void Driver::tell_launcher_of_loss(int rank) {
  announcer_.tell_launcher({.kind = LauncherNote::Kind::lost, .ranks = {rank, rank + 1}});
}

void Driver::tell_launcher_of_eviction(const RankSet& ranks) {
  announcer_.tell_launcher({.kind = LauncherNote::Kind::evicted, .ranks = ranks});
}

Task<> Driver::offload(std::function<void()> job) {
  bool done = false;
  WaitQueue finished;
  workers_.run([&, call_queue = call_queue_] {
    job();
    call_queue->post([&] {
      done = true;
      finished.wake_all();
    });
  });
  ++offloads_;
  while (!done) co_await finished.wait("an offloaded job", Wait::OnCancel::stay);
  --offloads_;
}

std::uint64_t Driver::random() { return random_value<std::uint64_t>(); }

}  // namespace rondo::detail
