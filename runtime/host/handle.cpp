#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/handle.hpp>
#include <rondo/runtime/task/engine.hpp>

namespace rondo {
namespace detail {
namespace {

std::exception_ptr why_ended(CallQueue& call_queue, const std::optional<Error>& failure) {
  if (!failure) return std::make_exception_ptr(Error(Code::stopped, "the rank has ended"));
  call_queue.failure_is_known = true;
  // A copy of its own, as it goes to another thread.
  return std::make_exception_ptr(
      Error(failure->code(), failure->what(), failure->ranks(), failure->operation()));
}

Task<> work_on(Engine& engine, std::shared_ptr<Submission> submission, bool is_first) {
  std::exception_ptr failure;
  ++engine.submissions;
  try {
    // Even if it has joined, so as not to overtake a job that was woken and has not run yet.
    if (engine.has_joined && !is_first) co_await Yield();
    while (!engine.has_joined) co_await engine.changed.wait("the rank to join its job");
    // Cancelled work begins all the same, so that a collective keeps its place in the order.
    submission->fiber = engine.loop.fiber();
    if (submission->is_cancelled) submission->fiber->cancel();
    co_await submission->run(*engine.rank);
  } catch (...) {
    failure = std::current_exception();
  }
  submission->fiber = nullptr;
  if (failure && !submission->is_cancelled && this_task_is_cancelled() &&
      is_cancellation(failure)) {
    failure = why_ended(*engine.host.call_queue(), engine.failure_as_error());
  } else if (failure && !submission->is_cancelled && submission->owes_report) {
    const Error error = to_error(failure);
    submission->unobserved = UnobservedErrors::Cause::of(error, ++engine.failed_submissions);
    engine.unobserved->add(*submission->unobserved, UnobservedErrors::of_forgotten_work(error));
  }
  submission->finish(std::exchange(failure, nullptr));
  if (--engine.submissions == 0) engine.drained.wake_all();
}

void begin(Engine& engine, const std::shared_ptr<Submission>& submission, bool is_first) {
  engine.loop.host_unwinds_until = {};
  engine.actors->run_in_background(work_on(engine, submission, is_first), "a thread's call");
}

}  // namespace

bool try_to_begin(CallQueue& call_queue, const std::shared_ptr<Submission>& submission) {
  Engine& engine = Loop::current().engine();
  if (!engine.has_joined || engine.is_ending || engine.failure() || engine.submissions > 0 ||
      engine.loop.has_ready() || !call_queue.is_empty()) {
    return false;
  }
  begin(engine, submission, true);
  return true;
}

void submit(CallQueue& call_queue, std::shared_ptr<Submission> submission) {
  const bool taken = call_queue.post([submission] {
    Engine& engine = Loop::current().engine();
    if (engine.is_ending) {
      return submission->finish(why_ended(*engine.host.call_queue(), engine.failure_as_error()));
    }
    begin(engine, submission, false);
  });
  if (!taken) submission->finish(why_ended(call_queue, call_queue.failure()));
}

void cancel(CallQueue& call_queue, std::shared_ptr<Submission> submission) {
  // An exception that makes its thread give up the work may be about to end the rank too.
  const bool unwinds = std::uncaught_exceptions() > 0 || std::current_exception();
  call_queue.post([submission = std::move(submission), unwinds] {
    Loop& loop = Loop::current();
    if (unwinds) loop.host_unwinds_until = loop.now() + std::chrono::seconds(1);
    submission->is_cancelled = true;
    if (submission->unobserved) loop.engine().unobserved->observe(*submission->unobserved);
    if (submission->fiber != nullptr) submission->fiber->cancel();
  });
}

}  // namespace detail

Handle::Handle(Rank& /*rank*/) : call_queue_(detail::Loop::current().engine().host.call_queue()) {
  if (!call_queue_)
    throw Error(Code::invalid_argument, "other threads cannot come into a simulation");
  detail::Loop::current().engine().is_open_to_host = true;
}

}  // namespace rondo
