#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/handle.hpp>

namespace rondo {
namespace detail {
namespace {

std::exception_ptr why_ended(Inbox& inbox, const std::optional<Error>& failure) {
  if (!failure) return std::make_exception_ptr(Error(Code::stopped, "the rank has ended"));
  inbox.failure_is_known = true;
  // A copy of its own, as it goes to another thread.
  return std::make_exception_ptr(
      Error(failure->code(), failure->what(), failure->ranks(), failure->operation()));
}

Task<> work_on(Engine& engine, std::shared_ptr<Submission> submission) {
  std::exception_ptr failure;
  ++engine.submissions;
  try {
    co_await engine.joined();
    // Cancelled work begins all the same, so that a collective keeps its place in the order.
    submission->fiber = engine.loop.fiber();
    if (submission->is_cancelled) submission->fiber->cancel();
    co_await submission->run(engine.rank());
  } catch (...) {
    failure = std::current_exception();
  }
  submission->fiber = nullptr;
  if (failure && !submission->is_cancelled && this_task_is_cancelled() &&
      is_cancellation(failure)) {
    failure = why_ended(*engine.host.inbox(), engine.failure_as_error());
  } else if (failure && !submission->is_cancelled && submission->owes_report) {
    const Error error = to_error(failure);
    submission->unobserved = UnobservedErrors::Cause::of(error, ++engine.failed_submissions);
    engine.unobserved->add(*submission->unobserved, UnobservedErrors::of_forgotten_work(error));
  }
  submission->finish(std::exchange(failure, nullptr));
  --engine.submissions;
  engine.changed.wake_all();
}

}  // namespace

void submit(Inbox& inbox, std::shared_ptr<Submission> submission) {
  const bool taken = inbox.post([submission] {
    Engine& engine = Loop::current().engine();
    if (engine.ending()) {
      return submission->finish(why_ended(*engine.host.inbox(), engine.failure_as_error()));
    }
    engine.loop.host_unwinds_until = {};
    engine.actors->run_in_background(work_on(engine, submission), "a submitted job");
  });
  if (!taken) submission->finish(why_ended(inbox, inbox.failure()));
}

void cancel(Inbox& inbox, std::shared_ptr<Submission> submission) {
  // An exception that makes its thread give up the work may be about to end the rank too.
  const bool unwinds = std::uncaught_exceptions() > 0 || std::current_exception();
  inbox.post([submission = std::move(submission), unwinds] {
    Loop& loop = Loop::current();
    if (unwinds) loop.host_unwinds_until = loop.now() + std::chrono::seconds(1);
    submission->is_cancelled = true;
    if (submission->unobserved) loop.engine().unobserved->observe(*submission->unobserved);
    if (submission->fiber != nullptr) submission->fiber->cancel();
  });
}

}  // namespace detail

Handle::Handle(Rank& /*rank*/) : inbox_(detail::Loop::current().engine().host.inbox()) {
  if (!inbox_) throw Error(Code::invalid_argument, "other threads cannot come into a simulation");
  detail::Loop::current().engine().is_open_to_host = true;
}

}  // namespace rondo
