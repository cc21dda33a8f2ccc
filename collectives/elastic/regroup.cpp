#include <rondo/collectives/actor/groups.hpp>
#include <rondo/collectives/elastic/regroup.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

namespace rondo {
namespace detail {
namespace {

/// What a successor is made of, beside its members.
struct Charter {
  ContextId context;
  std::string name;
  std::vector<int> learners;
  Evictor::Limit evict_after;
  bool admits_newcomers = false;
};

Communicator found(Engine& engine, const Charter& charter, std::vector<int> members) {
  Communicator group = Groups::of(engine).add(charter.context, charter.name, std::move(members));
  CollectiveActor& actor = CollectiveActor::of(group);
  actor.agreement.begin_with_learners(charter.learners);
  actor.evictor.set_limit(charter.evict_after);
  actor.admits_newcomers = charter.admits_newcomers;
  return group;
}

void revoke_for_successor(CollectiveActor& actor) {
  const Group& group = actor.group;
  // A loop that shrinks after every failure would otherwise repeat a wrong call in silence.
  if (const Error* cause = actor.revocation.cause();
      cause != nullptr &&
      (cause->code() == Code::mismatch || cause->code() == Code::invalid_argument)) {
    log(LogLevel::warning,
        [&] { return fmt::format("shrinking will not mend this: {}", cause->what()); });
  }
  actor.revocation.revoke(actor.calls.open_number(),
                          {Code::revoked,
                           fmt::format("rank {} is shrinking \"{}\"", group.self(), group.name),
                           {group.self()},
                           "shrink"});
  actor.engine.unobserved->observe(*actor.revocation.cause());
}

/// "world", "world@1", "world@2", and so on.
std::string successor_name(const Group& group, const ContextId& context) {
  const std::string suffix = fmt::format("@{}", group.context.epoch);
  std::string name = group.name;
  if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  return fmt::format("{}@{}", name, context.epoch);
}

/// Newcomers will take these ranks for dead, so all members must.
void cut_off(CollectiveActor& actor, const std::vector<int>& gone) {
  Network& network = *actor.engine.network;
  if (network.admissions.standing() == Admissions::Standing::closed) return;
  for (const int rank : gone) {
    const int peer = actor.group.members[rank];
    if (network.membership.ended().contains(peer)) continue;
    network.membership.give_up_on(peer, loss_of(peer, "is lost: some members could not reach it"));
  }
}

Task<Communicator> shrink_group(Communicator parent, Stance stance, AgreementOptions options) {
  Regrouping result = co_await regroup(std::move(parent), stance, options);
  co_return std::move(result.successor).value();  // NOLINT(bugprone-unchecked-optional-access)
}

Task<Communicator> admit_to(Communicator group) {
  CollectiveActor& actor = CollectiveActor::of(group);
  open_to_newcomers(actor);
  const bool wants_change =
      actor.engine.network->admissions.has_applicants() || actor.agreement.has_learners();
  const Result<bool> changes = co_await attempt(vote_on_change(group, wants_change));
  if (!changes && !is_loss(changes.error())) throw Error(changes.error());
  if (changes && !*changes) co_return group;
  co_return co_await shrink_group(group, {.shrinks = true, .admits = true}, {});
}

Task<> leave_group(Communicator group) {
  co_await regroup(std::move(group), {.shrinks = true, .leaves = true});
}

}  // namespace

/// It has a type of its own so that no call of the program's can be taken for it.
struct VoteOnChange {
  int wanted;
};

Task<bool> vote_on_change(Communicator group, bool wants_change) {
  // A call among one member never suspends, and the rank would never hear a newcomer.
  if (group.size() == 1 && Loop::current().engine().host.is_due_a_turn()) {
    co_await sleep_for(std::chrono::microseconds(1));
  }
  VoteOnChange vote{wants_change ? 1 : 0};
  const auto either = [](VoteOnChange a, VoteOnChange b) {
    return VoteOnChange{a.wanted | b.wanted};
  };
  co_await group.allreduce(one(vote), either);
  co_return vote.wanted != 0;
}

void open_to_newcomers(CollectiveActor& actor) {
  if (!actor.admits_newcomers) {
    throw Error(Code::invalid_argument,
                fmt::format("\"{}\" cannot admit newcomers; that is for the world, and then for "
                            "the group that the latest admit or shrink has given",
                            actor.group.name),
                {}, "admit");
  }
  actor.engine.network->admissions.open();
}

Communicator group_of_newcomer(Engine& engine) {
  const Lineup& lineup = engine.network->admissions.lineup();
  return found(engine, from_bytes<Charter>(lineup.group), lineup.members);
}

Task<Regrouping> regroup(Communicator parent, Stance stance, AgreementOptions options) {
  CollectiveActor& actor = CollectiveActor::of(parent);
  Engine& engine = actor.engine;
  const Group& group = actor.group;
  revoke_for_successor(actor);
  const Evictor::Presence presence(actor.evictor);
  Regrouping result;
  result.decision = co_await actor.agreement.reach(stance, options);
  const Decision& decision = result.decision;
  for (const int rank : decision.gone) {
    engine.unobserved->observe(UnobservedErrors::Cause::end_of(group.members[rank]));
  }

  // Only now, as a shrink that met an `agree` must not count on the members that made it.
  Charter charter{.context = next_context(actor, 0),
                  .evict_after = actor.evictor.limit(),
                  .admits_newcomers = std::exchange(actor.admits_newcomers, false)};
  ++charter.context.epoch;
  charter.name = successor_name(group, charter.context);
  actor.evictor.set_limit({});
  Admissions& admissions = engine.network->admissions;
  if (std::ranges::binary_search(decision.leavers, group.rank)) {
    if (charter.admits_newcomers) admissions.open();
    if (charter.admits_newcomers) admissions.close(Admissions::Standing::left);
    co_return result;
  }

  std::vector<int> members;
  const auto seat = [&](int member, bool is_learner) {
    if (is_learner) charter.learners.push_back(static_cast<int>(members.size()));
    members.push_back(member);
  };
  for (int rank = 0; rank < group.size(); ++rank) {
    const auto is_in = [rank](const auto& ranks) {
      return std::ranges::binary_search(ranks, rank);
    };
    if (!is_in(decision.gone) && !is_in(decision.leavers)) {
      seat(group.members[rank], is_in(decision.learners));
    }
  }
  for (int i = 0; i < std::ssize(decision.newcomers); ++i) seat(decision.first_number + i, true);
  if (charter.learners.size() == members.size()) {
    throw Error(Code::rank_lost, "every member with a vote has left the job", {}, "shrink");
  }
  if (charter.admits_newcomers) {
    admissions.line_up({members, to_bytes(charter)});
    cut_off(actor, decision.gone);
  }
  result.successor = found(engine, charter, std::move(members));
  co_return result;
}

}  // namespace detail

Task<Communicator> Communicator::shrink(AgreementOptions options) const {
  return detail::shrink_group(*this, {.shrinks = true}, options);
}

Task<Communicator> Communicator::admit() const { return detail::admit_to(*this); }

Task<> Communicator::leave() const { return detail::leave_group(*this); }

void Communicator::evict_after(Duration limit) const {
  if (limit <= Duration()) throw Error(Code::invalid_argument, "evict_after must be above zero");
  detail::CollectiveActor::of(*this).evictor.set_limit({limit});
}

}  // namespace rondo
