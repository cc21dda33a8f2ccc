#pragma once
#include <rondo/runtime/actor.hpp>
#include <rondo/runtime/future.hpp>
#include <rondo/runtime/task/unobserved.hpp>

#include <exception>
#include <functional>
#include <memory>

namespace rondo {

class Rank;

namespace detail {

class CallQueue;

/// Work from another thread.
class Submission {
 public:
  virtual ~Submission() = default;
  virtual Task<> run(Rank& rank) = 0;
  /// Called exactly once, with the failure if there was one.
  virtual void finish(const std::exception_ptr& failure) = 0;

  // Only the rank touches these.
  Fiber* fiber = nullptr;  ///< While it runs.
  bool is_cancelled = false;
  /// Whether a failure counts as unobserved until someone says otherwise.
  bool owes_report = false;
  std::optional<UnobservedErrors::Cause> unobserved;  ///< Set before `finish`, if so.
};
void submit(CallQueue& call_queue, std::shared_ptr<Submission> submission);
/// For the thread that drives the rank: begins the work on this stack. False if other work is in
/// its way, or the rank is not at work.
bool try_to_begin(CallQueue& call_queue, const std::shared_ptr<Submission>& submission);
void cancel(CallQueue& call_queue, std::shared_ptr<Submission> submission);

template <class Job>
using JobResult = Awaited<std::invoke_result_t<Job&, Rank&>>;

/// `done(failure, value)` gets an empty value with a failure, and perhaps for `void`.
template <class Job, class Done>
class SubmittedJob final : public Submission {
 public:
  SubmittedJob(Job job, Done done) : job_(std::move(job)), done_(std::move(done)) {}

 private:
  using T = JobResult<Job>;

  Task<> run(Rank& rank) override {
    if constexpr (is_task<std::invoke_result_t<Job&, Rank&>>) {
      co_await store((*job_)(rank), value_);
    } else if constexpr (std::is_void_v<T>) {
      (*job_)(rank);
    } else {
      value_.emplace((*job_)(rank));
    }
  }
  void finish(const std::exception_ptr& failure) override {
    {
      const Discarding if_it_never_ran;
      job_.reset();  // Here, on the rank, and before anyone hears that it has ended.
    }
    done_(failure, value_);
  }

  std::optional<Job> job_;
  Done done_;
  std::optional<Value<T>> value_;
};

template <class Job, class Done>
std::shared_ptr<Submission> submission_of(Job job, Done done) {
  return std::make_shared<SubmittedJob<Job, Done>>(std::move(job), std::move(done));
}
template <class Job, class Done>
void submit_job(CallQueue& call_queue, Job job, Done done) {
  submit(call_queue, submission_of(std::move(job), std::move(done)));
}

}  // namespace detail

/// The way into a rank from other threads. It can be copied and used on any thread, and may outlive
/// the rank. Do not wait for its futures on a thread that drives the rank. A call waits while
/// earlier jobs that have not ended take up 256 MiB, each counting as 1 KiB and its message.
class Handle {
 public:
  /// Call it from one of the rank's tasks. Throws `Code::invalid_argument` in a simulation, which
  /// another thread would make unrepeatable.
  explicit Handle(Rank& rank);
  explicit Handle(std::shared_ptr<detail::CallQueue> call_queue) noexcept
      : call_queue_(std::move(call_queue)) {}

  /// Has the rank run `job(rank)`, which may be a coroutine, as a task of its own. Jobs begin in
  /// the order in which they are submitted. The future gets the job's value or exception; if the
  /// rank ends first, it gets the rank's failure, or else `Code::stopped`.
  template <detail::Callable<Rank&> Job>
  Future<detail::JobResult<detail::Passed<Job>>> submit(Job&& job) const {
    return submit_weighing(detail::take(std::forward<Job>(job)), 0);
  }

  /// `submit` for one `ActorRef::tell` or `ask`.
  template <class A, class Message>
  Future<void> tell(ActorRef<A> actor, Message&& message) const {
    auto taken = detail::take(std::forward<Message>(message));
    const std::size_t bytes = detail::heap_bytes(taken);
    return submit_weighing(
        [actor, kept = std::move(taken)](Rank&) mutable { return actor.tell(moved(kept)); }, bytes);
  }
  template <class A, class Message>
  auto ask(ActorRef<A> actor, Message&& message) const {
    auto taken = detail::take(std::forward<Message>(message));
    const std::size_t bytes = detail::heap_bytes(taken);
    return submit_weighing(
        [actor, kept = std::move(taken)](Rank&) mutable { return actor.ask(moved(kept)); }, bytes);
  }

 private:
  template <class Job, class T = detail::JobResult<Job>>
  Future<T> submit_weighing(Job job, std::size_t bytes) const {
    const auto promise = std::make_shared<std::promise<T>>();
    const auto watch = std::make_shared<detail::FutureWatch>(call_queue_, bytes);
    Future<T> future(promise->get_future(), watch);
    const auto done = [promise, watch](const std::exception_ptr& failure,
                                       [[maybe_unused]] auto& value) {
      watch->ended();
      if (failure) {
        watch->failed(failure);
        promise->set_exception(failure);
      } else if constexpr (std::is_void_v<T>) {
        promise->set_value();
      } else {
        promise->set_value(std::move(*value));
      }
    };
    detail::submit_job(*call_queue_, std::move(job), done);
    return future;
  }

  friend detail::CallQueue& calls_of(const Handle& handle) noexcept { return *handle.call_queue_; }
  std::shared_ptr<detail::CallQueue> call_queue_;
};

}  // namespace rondo
