#include <rondo/runtime/actor/actors.hpp>
#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/handle.hpp>

namespace rondo {
namespace detail {
namespace {

std::exception_ptr why_ended(const std::optional<Error>& failure) {
  // A copy of its own, as it goes to another thread.
  if (!failure) return std::make_exception_ptr(Error(Code::stopped, "the rank has ended"));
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
    failure = why_ended(engine.failure_as_error());
  }
  submission->finish(std::exchange(failure, nullptr));
  --engine.submissions;
  engine.changed.wake_all();
}

}  // namespace

void submit(Inbox& inbox, std::shared_ptr<Submission> submission) {
  const bool taken = inbox.post([submission] {
    Engine& engine = Loop::current().engine();
    if (engine.ending()) return submission->finish(why_ended(engine.failure_as_error()));
    engine.actors->run_in_background(work_on(engine, submission), "a submitted job");
  });
  if (!taken) submission->finish(why_ended(inbox.failure()));
}

void cancel(Inbox& inbox, std::shared_ptr<Submission> submission) {
  inbox.post([submission = std::move(submission)] {
    submission->is_cancelled = true;
    if (submission->fiber != nullptr) submission->fiber->cancel();
  });
}

}  // namespace detail

Handle::Handle(Rank& /*rank*/) : inbox_(detail::Loop::current().engine().host.inbox()) {
  if (!inbox_) throw Error(Code::invalid_argument, "other threads cannot come into a simulation");
}

}  // namespace rondo
