#pragma once
#include <rondo/runtime/background_rank.hpp>

#include <condition_variable>
#include <deque>

#include "pickle.hpp"

namespace rondo::python {

/// The operation of a `detail::OwnEnd`, as an exception loses its type on its way through Python.
inline constexpr const char* kOwnEnd = "stop";

/// Something that an actor needs Python to do.
struct Invocation {
  /// `Dispatcher._run` in rondo/_dispatcher.py has a case for each.
  enum class Kind : std::uint8_t { call, construct, start, news, stop, drop, cancel };

  /// With the GIL. `result` is an exception or None, a pickle and its buffers.
  void set_outcome(nb::handle result);

  Kind kind = Kind::call;
  std::uint64_t instance = 0;  ///< Names the Python object.
  detail::Address actor{};
  std::string method{};
  Pickle pickle{};
  int asker = -1;  ///< Its rank, if there is one.
  std::optional<std::pair<detail::Address, std::optional<Error>>> news{};
  Outcome outcome{};
  std::atomic<bool> is_cancelled = false;

  // Only the rank touches these.
  bool is_done = false;
  bool has_met_own_end = false;  ///< One of its calls has thrown an error of `kOwnEnd`.
  detail::WaitQueue ended{};
  detail::Fiber* blocking_call = nullptr;  ///< That the handler's own thread waits for.
  std::uint64_t blocker = 0;  ///< The actor of this rank that must go on first, if any.
};
using InvocationPtr = std::shared_ptr<Invocation>;

/// The threads that run invocations, so that the rank itself never takes the GIL.
///
/// There are as many as there are invocations that block. One that has finished an invocation
/// drives the rank for a moment, so a run of messages wakes no thread at all.
class ThreadPool : public std::enable_shared_from_this<ThreadPool> {
 public:
  /// `run` must never be freed.
  ThreadPool(const BackgroundRank& rank, nb::handle run);

  // For the rank.

  /// It must not be called once the pool is shut down.
  void submit(InvocationPtr invocation);
  /// If it is cancelled, it tells the invocation, and leaves one that has not ended within a
  /// second.
  Task<> perform(InvocationPtr invocation);
  void disarm() noexcept { stall_.disarm(); }

  // For any thread.

  void complete(InvocationPtr invocation) const;
  /// The BackgroundRank is about to go. Invocations are still run.
  void stop_driving();
  /// Waits for the threads that are in no invocation to end. The caller must not have the GIL.
  void shut_down();

 private:
  void work();
  /// False if the invocation goes on elsewhere.
  bool run(const InvocationPtr& invocation) const;
  InvocationPtr next(InvocationPtr done, bool has_run);
  Task<InvocationPtr> exchange(InvocationPtr done);
  // These three need the mutex.
  InvocationPtr take();
  void wake_thread();
  void add_thread();
  void look_for_stall();

  nb::handle run_;
  Handle handle_;

  std::mutex mutex_;
  std::condition_variable changed_;
  const BackgroundRank* rank_;
  std::deque<InvocationPtr> queue_;
  int threads_ = 0;
  int running_ = 0;
  int taken_ = 0;  // Since the last look for a stall.
  bool has_driver_ = false;
  bool is_shut_down_ = false;

  // Only the rank touches these.
  bool is_exchanging_ = false;  // A thread will take the next invocation without being woken.
  detail::WaitQueue arrived_;
  detail::TimerFor<std::function<void()>> stall_{[this] { look_for_stall(); }};
};

}  // namespace rondo::python
