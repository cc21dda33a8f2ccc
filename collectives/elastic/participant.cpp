#include <rondo/collectives/elastic/participant.hpp>
#include <rondo/collectives/elastic/regroup.hpp>
#include <rondo/collectives/elastic/state_transfer.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

namespace rondo::detail {

using namespace std::chrono_literals;

Participant::Participant(Replica& replica, const ElasticOptions& options)
    : replica_(replica),
      min_size_(options.min_size),
      evict_after_(options.evict_after),
      leaves_on_sigterm_(options.leaves_on_sigterm),
      checkpoint_(options.checkpoint) {
  if (min_size_ < 1) throw Error(Code::invalid_argument, "min_size must be 1 or more");
}

Participant::~Participant() = default;

bool Participant::is_scribe() const {
  if (checkpoint_.empty()) {
    throw Error(Code::invalid_argument,
                "to be saved, an elastic job needs the option `checkpoint`");
  }
  if (is_in_step_) throw Error(Code::invalid_argument, "a job is saved between its steps");
  return holding_ == Holding::state && group().rank() == 0;
}

Task<> Participant::guard(Task<> work) {
  if (failure_) throw Error(*failure_);
  if (stage_ >= Stage::left) {
    throw Error(Code::stopped, has_left() ? "this rank has left the job" : "the job has finished");
  }
  try {
    co_await work;
  } catch (...) {
    failure_ = to_error(std::current_exception());
    CollectiveActor& actor = CollectiveActor::of(group());
    const bool is_own = !is_loss(*failure_);
    actor.evictor.withdraw(is_own ? ending_of(actor.engine.id, failure_) : *failure_);
    termination_.reset();
    throw;
  }
  if (stage_ >= Stage::left) termination_.reset();
}

Task<> Participant::start(Communicator world, std::optional<std::int64_t> saved_steps) {
  CollectiveActor& actor = CollectiveActor::of(world);
  Engine& engine = actor.engine;
  open_to_newcomers(actor);
  if (evict_after_) {
    world.evict_after(*evict_after_);
  } else if (const Duration timeout = engine.limits.timeout; timeout != forever) {
    actor.evictor.set_limit({timeout / 3, Deadline::kind_for(timeout)});
  }
  if (!engine.is_newcomer()) {
    holding_ = !checkpoint_.empty() ? Holding::candidate
               : engine.id == 0     ? Holding::state
                                    : Holding::nothing;
  }
  steps_ = saved_steps.value_or(0);
  group_ = std::move(world);
  co_await guard(settle());
  if (stage_ == Stage::starting) stage_ = Stage::working;
  if (leaves_on_sigterm_) termination_ = engine.host.defer_termination();
}

Task<> Participant::begin_step() {
  if (is_in_step_) throw Error(Code::invalid_argument, "a step cannot begin inside another");
  const bool is_ready = !failure_ && stage_ == Stage::working && is_synchronised_ &&
                        !needs_successor_ && group().size() >= min_size_;
  if (!is_ready) co_await guard(wait_for_enough());
  if (has_left()) {
    throw Error(Code::stopped,
                fmt::format("this rank has left the job on SIGTERM, after {} steps", steps_), {},
                kLeftOnSigterm);
  }
  is_in_step_ = true;
}

Task<> Participant::check_step() const {
  for (const int member : group().members()) {
    if (const Error* loss = Network::current().lost(member)) throw Error(*loss);
  }
  co_return;
}

Task<bool> Participant::end_step(std::optional<Error> loss) {
  is_in_step_ = false;
  const std::int64_t before = steps_;
  co_await guard(conclude_step(loss));
  co_return steps_ > before;
}

Error Participant::take_failure(const std::exception_ptr& failure) {
  Error error = to_error(failure);
  if (is_loss(error)) return error;
  drop_step();
  std::rethrow_exception(failure);
}

Task<> Participant::finish() { return guard(see_out(Stage::finishing)); }

Task<> Participant::leave() { return guard(see_out(Stage::leaving)); }

Task<> Participant::see_out(Stage stage) {
  stage_ = stage;
  is_in_step_ = false;
  while (stage_ == stage) {
    needs_successor_ |= is_synchronised_;
    co_await settle();
  }
}

Task<> Participant::settle() {
  while (stage_ < Stage::left && (needs_successor_ || !is_synchronised_)) {
    if (needs_successor_) {
      co_await regroup();
      continue;
    }
    const Result<> done = co_await attempt(synchronise());
    if (!done) note_loss(done.error());
  }
}

Task<> Participant::wait_for_enough() {
  co_await settle();
  int reported = 0;
  for (Deadline pace(forever); !has_left() && group().size() < min_size_;) {
    if (std::exchange(reported, group().size()) != group().size() && group().rank() == 0) {
      log(LogLevel::warning, [&] {
        return fmt::format(
            "the job waits for newcomers: it has {} of the {} ranks that min_size asks for",
            group().size(), min_size_);
      });
    }
    co_await pace.back_off(10ms, 200ms, "");
    co_await vote();
    co_await settle();
  }
}

Task<> Participant::conclude_step(const std::optional<Error>& loss) {
  bool counts = false;
  if (loss) {
    note_loss(*loss);
  } else {
    counts = co_await vote();
  }
  if (!counts) {
    const Decision decision = co_await regroup();
    counts = -decision.least > steps_;
  }
  steps_ += counts ? 1 : 0;
}

Task<bool> Participant::vote() {
  const bool wants_change = wants_to_leave() || Network::current().admissions.has_applicants();
  const Result<bool> changes = co_await attempt(vote_on_change(group(), wants_change));
  if (changes) {
    needs_successor_ = *changes;
    futile_losses_ = 0;
  } else {
    note_loss(changes.error());
  }
  co_return static_cast<bool>(changes);
}

/// Work that asks a dead rank, or that cancels its own calls, would otherwise be repeated for ever.
void Participant::note_loss(const Error& loss) {
  constexpr int kMostFutile = 8;
  if (!is_loss(loss) || ++futile_losses_ > kMostFutile) throw Error(loss);
  needs_successor_ = true;
}

bool Participant::wants_to_leave() const noexcept {
  return stage_ == Stage::leaving ||
         (stage_ == Stage::working && termination_ && termination_->is_requested());
}

Task<Decision> Participant::regroup() {
  const bool has_state = holding_ == Holding::state;
  const bool finishes = stage_ == Stage::finishing;
  const Stance stance{.shrinks = true,
                      .value = has_state ? -steps_ : 0,
                      .admits = !finishes,
                      .leaves = is_synchronised_ && wants_to_leave(),
                      .finishes = finishes,
                      .is_ready = has_state};
  Regrouping result = co_await detail::regroup(group(), stance);
  needs_successor_ = is_synchronised_ = false;
  if (!result.successor) {
    if (termination_) termination_->is_honoured = stage_ == Stage::working;
    stage_ = Stage::left;
    co_return std::move(result.decision);
  }
  if (result.successor->members() != group().members()) {
    futile_losses_ = 0;
    log(LogLevel::info, [&] {
      return fmt::format("the job goes on with {}", name_ranks(result.successor->members()));
    });
  }
  group_ = std::move(result.successor);
  if (!result.decision.has_work) {
    stage_ = Stage::finished;
    Network::current().admissions.close(Admissions::Standing::finished);
  }
  co_return std::move(result.decision);
}

int Participant::choose_first_holder(const std::vector<Status>& statuses) const {
  const int size = Loop::current().engine().size;
  if (std::ranges::count(statuses, Holding::candidate, &Status::holding) == size) {
    return static_cast<int>(std::ranges::max_element(statuses, {}, &Status::steps) -
                            statuses.begin());
  }
  throw Error(Code::stopped,
              "the job cannot go on: the ranks that had its state were lost before "
              "any other had been sent it whole");
}

Task<> Participant::synchronise() {
  const Plan plan = stage_ == Stage::working     ? Plan::step
                    : stage_ == Stage::finishing ? Plan::finish
                                                 : Plan::unknown;
  std::vector<Status> statuses(group().size());
  for (;;) {
    const Status own{holding_, steps_, min_size_, plan};
    co_await group().allgather(one(own), statuses);
    min_size_ = static_cast<int>(statuses[0].min_size);
    if (std::ranges::count(statuses, Holding::state, &Status::holding) == 0) {
      statuses[choose_first_holder(statuses)].holding = Holding::state;
    }
    std::vector<int> holders;
    std::vector<int> lacking;
    for (int rank = 0; rank < group().size(); ++rank) {
      (statuses[rank].holding == Holding::state ? holders : lacking).push_back(rank);
    }
    holding_ =
        statuses[group().rank()].holding == Holding::state ? Holding::state : Holding::nothing;
    if (lacking.empty()) break;
    const bool has_taken = co_await transfer_state(group(), holders, lacking, replica_);
    if (!has_taken) continue;
    holding_ = Holding::state;
    steps_ = statuses[holders[0]].steps;
  }
  is_synchronised_ = true;
  needs_successor_ = CollectiveActor::of(group()).agreement.has_learners();
  co_await leave_if_outvoted(std::move(statuses));
}

/// Where some would step and others finish, the larger side is right, or else the older.
Task<> Participant::leave_if_outvoted(std::vector<Status> statuses) {
  const Plan own = statuses[group().rank()].plan;
  const Plan opposite = own == Plan::step ? Plan::finish : Plan::step;
  const auto standing = [&](Plan plan) {
    return std::pair(std::ranges::count(statuses, plan, &Status::plan),
                     statuses.end() - std::ranges::find(statuses, plan, &Status::plan));
  };
  if (own == Plan::unknown || standing(own) > standing(opposite)) co_return;
  const int other = group().members()[std::ssize(statuses) - standing(opposite).second];
  stage_ = Stage::leaving;
  co_await regroup();
  const char* format = own == Plan::step
                           ? "rank {} has called finish after {} steps, but this rank takes another"
                           : "rank {} takes another step after {}, but this rank has called finish";
  throw Error(Code::mismatch, fmt::format(fmt::runtime(format), other, steps_), {other}, "step");
}

}  // namespace rondo::detail
