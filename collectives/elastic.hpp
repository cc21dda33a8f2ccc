#pragma once
#include <rondo/collectives/elastic/participant.hpp>
#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/rank.hpp>

namespace rondo {

/// A job of steps that goes on as its ranks die and others join, for as long as a majority outlives
/// each change. Every member holds the same state, and newcomers are sent it.
///
///     auto job = co_await rondo::Elastic::start(rank, state);
///     while (job.steps() < kSteps) state.apply(co_await job.step(work));
///     co_await job.finish();
///
/// Every rank of the job takes part, and makes one call at a time. A call throws `Code::rank_lost`
/// if the majority is lost, or has gone on without this rank. Unless the error was the work's own,
/// the rank is then out of the job.
class Elastic {
 public:
  /// Returns once `state` is the job's: rank 0's, or that of the latest checkpoint, or for a
  /// newcomer the members'. It may be of any type that can travel between ranks, and must outlive
  /// the job. Its vectors and strings are sent and received where they lie.
  /// If rank 0 dies before it has passed on the first state, the job fails.
  template <class State>
  static Task<Elastic> start(Rank& rank, State& state, const ElasticOptions& options = {}) {
    static_assert(!std::is_const_v<State> && detail::has_wire_form<State>(),
                  "rondo: an elastic job's state must be a variable that can travel between ranks; "
                  "see <rondo/runtime/wire.hpp>");
    return begin(rank, Elastic(std::make_unique<detail::ValueReplica<State>>(state), options));
  }

  /// Awaits `work(group)` on every member, and gives its result once the step counts. It counts on
  /// every member or on none: after a loss, `work` is called again, with the new group. So `work`
  /// must leave the state alone, and the caller applies the result to it before its next call.
  ///
  /// Newcomers are admitted as it begins. It throws `Code::stopped` if the rank has left on
  /// SIGTERM.
  ///
  /// A step that fails nine times among the same members throws. A member that is cut off as a step
  /// ends may count a step that the others take again, but its next call then fails.
  template <detail::Callable<Communicator> Work>
  auto step(Work&& work) const {
    using Step = std::invoke_result_t<detail::Passed<Work>&, Communicator>;
    static_assert(detail::is_task<Step>, "rondo: a step's work must give a Task");
    return repeat(*participant_, detail::take(std::forward<Work>(work)),
                  static_cast<Step*>(nullptr));
  }
  /// Returns once every member has called it, after the same number of steps.
  /// If some finish while others take another step, the smaller side gets an error.
  Task<> finish() const { return participant_->finish(); }
  /// Leaves the job between two steps. The others go on, and need no majority of the old size.
  Task<> leave() const { return participant_->leave(); }
  /// Writes the state and the steps to the checkpoint, on the group's first member. On any other it
  /// does nothing.
  Task<> save() const;

  /// How many steps have counted since the job began, including those before a checkpoint.
  std::int64_t steps() const noexcept { return participant_->steps(); }
  /// The members. A call on it outside a step is not repeated after a loss.
  const Communicator& group() const noexcept { return participant_->group(); }

 private:
  Elastic(std::unique_ptr<detail::Replica> replica, const ElasticOptions& options)
      : replica_(std::move(replica)),
        participant_(std::make_unique<detail::Participant>(*replica_, options)) {}

  static Task<Elastic> begin(Rank& rank, Elastic job);

  template <class T, class Work>
  static Task<T> repeat(detail::Participant& participant, Work work, Task<T>* /*type*/) {
    for (;;) {
      co_await participant.begin_step();
      std::optional<detail::Value<T>> result;
      std::optional<Error> loss;
      try {
        const Communicator group = participant.group();
        co_await detail::store(work(group), result);
      } catch (...) {
        loss = participant.take_failure(std::current_exception());
      }
      const bool counts = co_await participant.end_step(loss);
      if (!counts) continue;
      if constexpr (std::is_void_v<T>) {
        co_return;
      } else {
        co_return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access)
      }
    }
  }

  std::unique_ptr<detail::Replica> replica_;
  std::unique_ptr<detail::Participant> participant_;
};

}  // namespace rondo
