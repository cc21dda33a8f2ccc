#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/elastic/replica.hpp>
#include <rondo/collectives/elastic_options.hpp>

namespace rondo::detail {

class Termination;
struct Decision;

/// One member's part in an elastic job, for C++ and for Python.
///
/// A step ends with a vote, which completes on a member only if all have their results. After any
/// failure the members agree on a successor to their group, and on the most steps that any of them
/// has counted. One that is behind was still in that vote, and so has the result to count.
///
/// Each new group is then *synchronised*: members that hold the state send it to those that lack
/// it. Newcomers get their votes by one more agreement.
///
/// Once a call has thrown, this member is out of the job, and later calls throw the same.
class Participant {
 public:
  /// `replica` must outlive it.
  Participant(Replica& replica, const ElasticOptions& options);
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;
  ~Participant();

  /// `saved_steps` are those of the checkpoint that this rank has loaded, if there is one.
  Task<> start(Communicator world, std::optional<std::int64_t> saved_steps);
  /// Returns when the group is ready for a step. Throws `Code::stopped` if this rank has left.
  Task<> begin_step();
  /// Throws the loss that the step is bound to meet, if one is known, so that long work can stop.
  Task<> check_step() const;
  /// For work that has succeeded, or has met a loss. Says whether the step counts.
  Task<bool> end_step(std::optional<Error> loss);
  /// For work that has failed of itself. The step does not count, but the rank may take it again.
  void drop_step() noexcept { needs_successor_ |= std::exchange(is_in_step_, false); }
  /// Gives the work's failure if that is a loss, and otherwise drops the step and throws it.
  Error take_failure(const std::exception_ptr& failure);
  Task<> finish();
  Task<> leave();

  std::int64_t steps() const noexcept { return steps_; }
  const Communicator& group() const noexcept { return *group_; }  // NOLINT(*-optional-access)
  bool has_left() const noexcept { return stage_ == Stage::left; }
  /// Whether this is the member that writes checkpoints, and its state is whole.
  bool is_scribe() const;
  const std::string& checkpoint() const noexcept { return checkpoint_; }

 private:
  enum class Stage : std::uint8_t { starting, working, leaving, finishing, left, finished };
  /// With checkpoints, any rank that begins the job may turn out to have the latest.
  enum class Holding : std::int64_t { nothing, candidate, state };
  enum class Plan : std::int64_t { unknown, step, finish };
  struct Status {
    Holding holding;
    std::int64_t steps;
    std::int64_t min_size;
    Plan plan;
  };

  Task<> guard(Task<> work);
  Task<> settle();
  Task<> wait_for_enough();
  Task<> conclude_step(const std::optional<Error>& loss);
  Task<> see_out(Stage stage);
  /// False if it has met a loss.
  Task<bool> vote();
  Task<Decision> regroup();
  Task<> synchronise();
  Task<> leave_if_outvoted(std::vector<Status> statuses);
  int choose_first_holder(const std::vector<Status>& statuses) const;
  void note_loss(const Error& loss);
  bool wants_to_leave() const noexcept;

  Replica& replica_;
  int min_size_;  // The first member's, from the first synchronisation on.
  const std::optional<Duration> evict_after_;
  const bool leaves_on_sigterm_;
  const std::string checkpoint_;
  std::optional<Communicator> group_;
  std::unique_ptr<Termination> termination_;
  std::int64_t steps_ = 0;
  Holding holding_ = Holding::nothing;
  Stage stage_ = Stage::starting;
  bool is_in_step_ = false;
  bool is_synchronised_ = false;
  bool needs_successor_ = false;
  int futile_losses_ = 0;  // In a row, with no change of members.
  std::optional<Error> failure_;
};

}  // namespace rondo::detail
