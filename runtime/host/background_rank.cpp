#include <rondo/runtime/background_rank.hpp>
#include <rondo/runtime/host/driver.hpp>

#include <condition_variable>
#include <cstdio>
#include <thread>

namespace rondo {
namespace detail {

/// Keeps its original alive, so that a weak pointer shows whether it is still in flight.
struct TrackedError : Error {
  explicit TrackedError(std::shared_ptr<const Error> error)
      : Error(*error), original(std::move(error)) {}
  std::shared_ptr<const Error> original;
};

/// The right to drive a rank, which passes between its own thread and those that wait for it.
///
/// A caller that holds it saves two wake-ups, which cost far more than a small collective. So when
/// a caller leaves no work behind, the rank's thread lingers, in case another call follows.
class DriverLock {
 public:
  enum class Order : std::uint8_t { serve, finish, quit };

  explicit DriverLock(const Options& options)
      : driver_(std::make_shared<SharedDriver>(*this, settle(options))) {
    driver_->engine().is_open_to_host = true;
    driver_->start([this](Rank&) { return serve(); },
                   [this](const std::exception_ptr& outcome) {
                     failure_ = outcome;
                     io_->stop();
                   });
    thread_ = std::thread([this] { stand_by(); });
  }

  std::shared_ptr<CallQueue> call_queue() const { return driver_->call_queue(); }
  bool is_driven_here() const { return current_pool == &driver_->engine().loop; }

  void fail(const Error& failure) const {
    call_queue()->failure_is_known = true;
    call_queue()->post([failure] { Loop::current().engine().fail(failure); });
  }

  /// Throws an error of some work in such a way that `quit` can tell whether it is still in flight.
  [[noreturn]] void throw_tracked(const Error& error) {
    const auto original = std::make_shared<const Error>(error);
    const std::scoped_lock lock(mutex_);
    thrown_ = original;
    throw TrackedError(original);
  }

  void quit() noexcept {
    if (std::uncaught_exceptions() > exceptions_at_start_) {
      std::unique_lock lock(mutex_);
      const std::shared_ptr<const Error> in_flight = thrown_.lock();
      lock.unlock();
      // No destructor can see any other exception than that.
      fail(in_flight ? *in_flight
                     : Error(Code::failed, "an exception unwound past its BackgroundRank"));
    }
    const std::exception_ptr failure = end(Order::quit);
    if (failure && !call_queue()->failure_is_known) {
      std::fprintf(stderr, "rondo: %s\n", to_error(failure).what());
    }
  }

  /// Gives the rank's failure.
  std::exception_ptr end(Order last) {
    call_queue()->post([this, last] {
      Engine& engine = driver_->engine();
      order_ = last;
      engine.changed.wake_all();
      engine.drained.wake_all();
      if (last == Order::quit && !engine.has_joined && !engine.failure()) {
        call_queue()->failure_is_known = true;
        engine.fail(Error(Code::stopped, "the rank ended before it had joined"));
      }
    });
    if (thread_.joinable()) thread_.join();
    return failure_;
  }

  bool await(BlockingCall& call, Duration limit, bool submit) {
    ++callers_;
    std::unique_lock lock(mutex_);
    if (submit && holder_ == Holder::nobody && !is_needed_ && !std::exchange(is_step_due_, false)) {
      drive(lock, Holder::caller, [&] { submit = !driver_->begin_now(call.submission); });
    }
    if (submit) {
      lock.unlock();
      call.begin();
      lock.lock();
    }
    const auto has_ended = [&] { return call.has_ended.load(std::memory_order_acquire); };
    if (!has_ended()) {
      const Moment deadline = Moment::clock::now() + std::min(limit, kLongestWait);
      if (holder_ == Holder::own_thread) io_->interrupt();
      const auto may_go_on = [&] { return holder_ == Holder::nobody || has_ended(); };
      if (passed_.wait_until(lock, deadline, may_go_on) && !has_ended()) {
        drive(lock, Holder::caller, [&] {
          while (!has_ended() && io_->run_one_until(deadline)) {
          }
        });
      }
    }
    --callers_;
    ++calls_;
    is_needed_ |= !call_queue()->is_empty();
    if (is_needed_ || is_dozing_) summoned_.notify_one();
    return has_ended();
  }

  bool sleep(BlockingCall& call, Duration limit) {
    std::unique_lock lock(mutex_);
    call.has_sleepers = true;
    return ended_.wait_for(lock, std::min(limit, kLongestWait),
                           [&] { return call.has_ended.load(std::memory_order_acquire); });
  }

  void when_ended(BlockingCall& call, std::function<void()> action) {
    const std::scoped_lock lock(mutex_);
    if (call.has_ended.load(std::memory_order_acquire)) return action();
    call.actions.push_back(std::move(action));
  }

  void call_ended(BlockingCall& call) {
    if (is_driven_here()) driver_->cut_step_short();
    const std::scoped_lock lock(mutex_);
    passed_.notify_all();
    if (call.has_sleepers) ended_.notify_all();
    for (const auto& action : std::exchange(call.actions, {})) action();
  }

 private:
  using Moment = std::chrono::steady_clock::time_point;
  enum class Holder : std::uint8_t { nobody, own_thread, caller };
  /// Built for glibc before 2.30, a wait converts its deadline to the wall clock, and must not
  /// overflow.
  static constexpr Duration kLongestWait = std::chrono::years(100);
  static constexpr Duration kLinger = std::chrono::milliseconds(2);

  struct SharedDriver final : Driver {
    SharedDriver(DriverLock& owner, Settings settings)
        : Driver(owner.io_->make_executor(), std::move(settings), PollPolicy::never),
          driver_lock(owner) {}
    void posted() override { driver_lock.summon(); }
    using Driver::begin_now;
    using Driver::cut_step_short;
    using Driver::set_policy;
    DriverLock& driver_lock;
  };

  Task<> serve() {
    Engine& engine = driver_->engine();
    while (order_ == Order::serve) {
      co_await engine.changed.wait("work from another thread", Wait::Kind::quiet);
    }
    while (order_ == Order::finish && engine.submissions > 0) {
      co_await engine.drained.wait("", Wait::Kind::quiet);
    }
  }

  /// A caller that is here will see the work, at the latest as it leaves.
  void summon() {
    const std::scoped_lock lock(mutex_);
    if (callers_ > 0) return;
    is_needed_ = true;
    summoned_.notify_one();
  }

  template <class Run>
  void drive(std::unique_lock<std::mutex>& lock, Holder holder, Run run) {
    holder_ = holder;
    lock.unlock();
    driver_->set_policy(holder == Holder::caller ? Driver::PollPolicy::own_thread
                                                 : Driver::PollPolicy::never);
    run();
    const Engine& engine = driver_->engine();
    lock.lock();
    holder_ = Holder::nobody;
    is_needed_ = engine.submissions > 0 || engine.is_ending;
    passed_.notify_all();
  }

  void stand_by() {
    std::unique_lock lock(mutex_);
    for (std::uint64_t seen = 0; holder_ != Holder::nobody || !io_->stopped();) {
      const bool was_called = std::exchange(seen, calls_) != calls_;
      if (callers_ == 0 && (is_needed_ || !was_called)) {
        drive(lock, Holder::own_thread, [this] {
          while (callers_ == 0 && io_->run_one()) {
          }
        });
      } else if (was_called) {
        is_step_due_ = true;
        summoned_.wait_for(lock, kLinger);
      } else {
        is_dozing_ = true;
        summoned_.wait(lock);
        is_dozing_ = false;
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable passed_;    // For callers: the lock is free, or a call has ended.
  std::condition_variable ended_;     // For those who only sleep.
  std::condition_variable summoned_;  // For the rank's own thread.
  Holder holder_ = Holder::nobody;
  std::atomic<int> callers_ = 0;  // That hold the lock or wait for it.
  std::uint64_t calls_ = 0;       // That have returned.
  bool is_needed_ = true;         // Whether there is work that no caller will do.
  bool is_step_due_ = false;      // Or calls that end at once would starve the rank's other tasks.
  bool is_dozing_ = false;        // Through a long call, with no timer.

  std::unique_ptr<IoContext> io_ = IoContext::make();
  std::shared_ptr<SharedDriver> driver_;
  Order order_ = Order::serve;
  std::exception_ptr failure_;
  std::weak_ptr<const Error> thrown_;
  const int exceptions_at_start_ = std::uncaught_exceptions();
  std::thread thread_;
};

void BlockingCall::finish(const std::exception_ptr& outcome) {
  failure = outcome;
  has_ended.store(true, std::memory_order_release);
  driver_lock->call_ended(*this);
}

bool BlockingCall::await(Duration limit) {
  if (has_ended.load(std::memory_order_acquire)) return true;
  const bool submit = is_deferred.exchange(false);
  try {
    if (driver_lock->is_driven_here()) driver_lock->call_queue()->refuse_to_block_own_rank();
  } catch (...) {
    if (submit) submission->finish(std::current_exception());
    throw;
  }
  return driver_lock->await(*this, limit, submit);
}

bool BlockingCall::sleep(Duration limit) {
  if (driver_lock->is_driven_here()) return await(limit);
  if (is_deferred.exchange(false)) begin();
  return driver_lock->sleep(*this, limit);
}

void BlockingCall::when_ended(std::function<void()> action) {
  driver_lock->when_ended(*this, std::move(action));
}

void BlockingCall::begin() { submit(*driver_lock->call_queue(), submission); }
void BlockingCall::cancel() { detail::cancel(*driver_lock->call_queue(), submission); }

void BlockingCall::throw_failure() {
  if (submission->unobserved)
    driver_lock->call_queue()->unobserved->observe(*submission->unobserved);
  try {
    std::rethrow_exception(std::exchange(failure, nullptr));
  } catch (const Error& error) {
    if (typeid(error) != typeid(Error)) throw;
    driver_lock->throw_tracked(error);
  }
}

}  // namespace detail

using detail::DriverLock;

BackgroundRank::BackgroundRank(const Options& options)
    : lock_(std::make_shared<DriverLock>(options)) {}

BackgroundRank& BackgroundRank::operator=(BackgroundRank&& other) noexcept {
  BackgroundRank(std::move(other)).lock_.swap(lock_);
  return *this;
}

BackgroundRank::~BackgroundRank() {
  if (lock_) lock_->quit();
}

Handle BackgroundRank::handle() const { return Handle(lock_->call_queue()); }

void BackgroundRank::fail(const Error& failure) const { lock_->fail(failure); }

void BackgroundRank::finish() {
  if (lock_->is_driven_here()) {
    throw Error(Code::deadlock, "a BackgroundRank cannot be finished by one of its own tasks");
  }
  if (const std::exception_ptr failure = lock_->end(DriverLock::Order::finish)) {
    lock_->call_queue()->failure_is_known = true;
    std::rethrow_exception(failure);
  }
}

}  // namespace rondo
