#include <rondo/collectives/agreement/agreement.hpp>
#include <rondo/runtime/task/deadline.hpp>
#include <rondo/runtime/wire/codec.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

namespace {

/// Each kind carries what Agreement calls by its name.
struct Ballot {
  static constexpr auto kKind = frame_kind(Protocol::channels, 0);
  static constexpr auto kReport = kKind;
  static constexpr auto kProposal = frame_kind(Protocol::channels, 1);
  static constexpr auto kAcceptance = frame_kind(Protocol::channels, 2);
  static constexpr auto kOutcome = frame_kind(Protocol::channels, 3);
  std::uint32_t agreement;
};

FrameHeader ballot(std::uint8_t kind, std::uint32_t agreement, std::uint64_t channel) {
  FrameHeader header = FrameHeader::of(Ballot{agreement}, channel);
  header.kind = kind;
  return header;
}

}  // namespace

Agreement::Agreement(Engine& engine, const Group& group)
    : engine_(engine),
      network_(*engine.network),
      group_(group),
      channel_(group.context.channel(ContextId::Use::agreement)) {
  network_.channels.attach(channel_, *this);
}

Agreement::~Agreement() { network_.channels.detach(channel_); }

std::string Agreement::describe() const {
  return fmt::format("{} of \"{}\"", operation_, group_.name);
}

std::vector<int> Agreement::in_job(const std::vector<int>& ranks) const {
  std::vector<int> members;
  for (const int rank : ranks) members.push_back(group_.members[rank]);
  std::ranges::sort(members);
  return members;
}

bool Agreement::is_gone(int rank) const {
  const auto heard = heard_.find(rank);
  return network_.lost(group_.members[rank]) != nullptr ||
         (heard != heard_.end() && heard->second.gave_up) ||
         std::ranges::binary_search(outcome_.latest.gone, rank);
}

std::vector<int> Agreement::gone() const {
  std::vector<int> ranks;
  for (int rank = 0; rank < group_.size(); ++rank) {
    if (is_gone(rank)) ranks.push_back(rank);
  }
  return ranks;
}

void Agreement::need_enough_without(const std::vector<int>& gone) const {
  const auto voters = group_.size() - std::ssize(learners_);
  const auto left =
      voters - std::ranges::count_if(gone, [&](int rank) { return !is_learner(rank); });
  if (!options_.needs_majority || 2 * left > voters) return;
  const Error* cause = network_.lost(group_.members[gone.front()]);
  throw Error(
      Code::rank_lost,
      fmt::format("{} needs a majority, but without {} there {} only {} of {}{}{}", describe(),
                  name_ranks(in_job(gone)), left == 1 ? "is" : "are", left, voters,
                  network_.admissions.standing() == Admissions::Standing::closed
                      ? "; to go on all the same, turn off `needs_majority`"
                      : "",
                  cause != nullptr ? fmt::format(" ({})", cause->what()) : ""),
      in_job(gone), operation_);
}

void Agreement::post(int rank, std::uint8_t kind, Bytes payload) {
  network_.router.post(group_.members[rank], ballot(kind, begun_, channel_), payload);
}

Decision Agreement::own_decision(const Stance& stance) const {
  Decision own{.least = stance.value};
  (stance.shrinks ? own.shrinker : own.agreer) = group_.rank;
  if (stance.admits) own.newcomers = network_.admissions.applicants();
  if (stance.leaves) own.leavers = {group_.rank};
  own.has_work = !stance.leaves && !stance.finishes;
  if (is_learner(group_.rank) && !stance.is_ready) own.learners = {group_.rank};
  return own;
}

void Agreement::begin_with_learners(std::vector<int> ranks) {
  learners_ = std::move(ranks);
  if (is_learner(group_.rank)) gone_at_first_ = gone();
}

/// A learner that has lost a voter which has reported is dropped. But that voter may have died just
/// since, so a fresh loss only keeps the learner a learner, until the next group shows which it is.
void Agreement::withhold_fresh_losses(Decision& own) const {
  if (!is_learner(group_.rank) || own.gone == gone_at_first_) return;
  own.gone = gone_at_first_;
  own.learners = {group_.rank};
}

void Agreement::give_up(const Error& cause) {
  if (outcome_.gave_up) return;
  outcome_.gave_up = cause;
  spread_outcome();
  changed_.wake_all();
}

Task<Decision> Agreement::reach(Stance stance, AgreementOptions options) {
  co_await turn_.take("its turn to agree");
  ++begun_;
  operation_ = stance.shrinks ? "shrink" : "agree";
  options_ = options;
  Report report{own_decision(stance)};
  try {
    co_await take_part(std::move(report));
  } catch (...) {
    const Error cause = to_error(std::current_exception());
    give_up(cause.code() != Code::cancelled
                ? cause
                : Error(Code::revoked,
                        fmt::format("{} was cancelled on rank {}", describe(), engine_.id),
                        {engine_.id}, operation_));
    turn_.give();
    throw;
  }
  turn_.give();
  const Decision& decision = outcome_.latest;
  if (decision.shrinker < 0 || decision.agreer < 0) co_return decision;
  const int shrinker = group_.members[decision.shrinker];
  const int agreer = group_.members[decision.agreer];
  throw Error(
      Code::mismatch,
      fmt::format("agreement {} of \"{}\" does not match\n  rank {}  shrink\n  rank {}  agree",
                  begun_ - 1, group_.name, shrinker, agreer),
      {std::min(shrinker, agreer), std::max(shrinker, agreer)}, operation_);
}

Task<> Agreement::take_part(Report report) {
  if (outcome_.gave_up) throw Error(*outcome_.gave_up);
  for (int coordinator = 0; !is_decided() && !is_gone(group_.rank); ++coordinator) {
    if (is_gone(coordinator)) continue;
    report.own.gone = gone();
    need_enough_without(report.own.gone);
    withhold_fresh_losses(report.own);
    const Task<> round =
        coordinator == group_.rank ? coordinate(report) : follow(coordinator, report);
    co_await round;
  }
  if (outcome_.decided != begun_ || std::ranges::binary_search(outcome_.latest.gone, group_.rank)) {
    throw Error(Code::rank_lost,
                fmt::format("{} went on without rank {}, which some members could not reach",
                            describe(), engine_.id),
                {engine_.id}, operation_);
  }
}

Task<> Agreement::follow(int coordinator, Report& report) {
  constexpr Duration kGrace = std::chrono::seconds(1);
  const std::vector<int> one(1, coordinator);
  post(coordinator, Ballot::kReport, to_bytes(report));
  co_await wait_for(one, &Heard::proposal_for, kGrace);
  const Heard& heard = heard_[coordinator];
  if (!is_decided() && heard.proposal_for == begun_) {
    report.accepted_from = coordinator;
    report.accepted = heard.proposal;
    post(coordinator, Ballot::kAcceptance);
    co_await wait_for(one, nullptr, kGrace);
  }
  // It knows why, and the next one would only wait as long to find that out again.
  if (!is_decided() && heard.gave_up && heard.gave_up->code() == Code::timeout) {
    throw Error(*heard.gave_up);
  }
}

Task<> Agreement::coordinate(const Report& own) {
  Heard& self = heard_[group_.rank];
  self.report = own;
  self.report_for = self.acceptance_for = begun_;
  std::vector<int> reporters;
  for (int rank = group_.rank; rank < group_.size(); ++rank) reporters.push_back(rank);
  co_await wait_for(reporters, &Heard::report_for, {});
  if (is_decided()) co_return;
  std::erase_if(reporters, [&](int rank) { return is_gone(rank); });
  need_enough_without(gone());

  const Decision decision = decide(reporters);
  need_enough_without(decision.gone);
  const std::vector<std::byte> proposal = to_bytes(decision);
  for (const int rank : reporters) {
    if (rank != group_.rank) post(rank, Ballot::kProposal, proposal);
  }
  co_await wait_for(reporters, &Heard::acceptance_for, {});
  if (is_decided()) co_return;
  std::vector<int> silent = gone();
  std::erase_if(silent, [&](int rank) { return heard_[rank].acceptance_for == begun_; });
  need_enough_without(silent);
  adopt(begun_, decision);
}

void Agreement::adopt(std::uint32_t decided, Decision decision) {
  // At once, as the next frame may speak of them.
  network_.admissions.learn(decision.first_number, decision.newcomers);
  learners_ = decision.learners;
  outcome_.decided = decided;
  outcome_.latest = std::move(decision);
  spread_outcome();
}

/// Two ranks that have lost each other cannot both stay. Those that have lost the fewest are
/// believed first, and no learner is believed against a voter.
std::vector<bool> Agreement::who_stays(std::vector<int> reporters) const {
  const auto lost_by = [&](int rank) -> const auto& { return heard_.at(rank).report.own.gone; };
  std::ranges::sort(reporters, {}, [&](int rank) {
    return std::tuple(is_learner(rank), lost_by(rank).size(), rank);
  });
  std::vector<bool> stays(group_.size());
  for (const int rank : reporters) stays[rank] = true;
  for (const int witness : reporters) {
    const auto outweighs = [&](int rank) { return stays[rank] && !is_learner(rank); };
    if (is_learner(witness) && std::ranges::any_of(lost_by(witness), outweighs)) {
      stays[witness] = false;
    }
    if (!stays[witness]) continue;
    for (const int rank : lost_by(witness)) stays[rank] = false;
  }
  return stays;
}

Decision Agreement::decide(const std::vector<int>& reporters) const {
  const auto report_of = [&](int rank) -> const Report& { return heard_.at(rank).report; };
  const Report& latest = report_of(
      std::ranges::max(reporters, {}, [&](int rank) { return report_of(rank).accepted_from; }));
  if (latest.accepted_from >= 0) return latest.accepted;

  const std::vector<bool> stays = who_stays(reporters);
  Decision decision{.least = std::numeric_limits<std::int64_t>::max(),
                    .first_number = engine_.numbered};
  std::set<std::string> admitted;  // One may have applied at several members.
  for (int rank = 0; rank < group_.size(); ++rank) {
    if (!stays[rank]) {
      decision.gone.push_back(rank);
      continue;
    }
    const Decision& own = report_of(rank).own;
    decision.least = std::min(decision.least, own.least);
    decision.shrinker = std::max(decision.shrinker, own.shrinker);
    decision.agreer = std::max(decision.agreer, own.agreer);
    decision.has_work |= own.has_work;
    if (!own.leavers.empty()) decision.leavers.push_back(rank);
    if (!own.learners.empty()) decision.learners.push_back(rank);
    for (const PeerInfo& info : own.newcomers) {
      if (admitted.size() < Admissions::kMostAtOnce && admitted.insert(info.local.host).second) {
        decision.newcomers.push_back(info);
      }
    }
  }
  return decision;
}

Task<> Agreement::wait_for(std::vector<int> ranks, std::uint32_t Heard::* awaited, Duration grace) {
  for (const int rank : ranks) {
    if (rank != group_.rank) network_.router.open(group_.members[rank]);
  }
  const auto who = [&] { return in_job(ranks); };
  const auto what = [&] { return fmt::format("{} in {}", name_ranks(who()), describe()); };
  Deadline deadline(engine_.limits.timeout);
  deadline.add_grace(grace);
  for (;;) {
    if (outcome_.gave_up && !is_decided()) throw Error(*outcome_.gave_up);
    std::erase_if(ranks, [&](int rank) {
      return (awaited != nullptr && heard_[rank].*awaited == begun_) || is_gone(rank);
    });
    if (ranks.empty() || is_decided()) break;
    if (deadline.has_passed()) throw timed_out(engine_.limits.timeout, what(), who(), operation_);
    const Router::WaitingFor waiting(network_.router, group_.members[ranks.front()]);
    co_await deadline.wait(changed_, what);
  }
}

void Agreement::spread_outcome() {
  network_.membership.notice_log().post(ballot(Ballot::kOutcome, begun_, channel_),
                                        to_bytes(outcome_), outcome_.decided, group_.roster->set);
}

void Agreement::check(const Decision& decision) const {
  const auto is_member = [&](int rank) { return rank >= 0 && rank < group_.size(); };
  const auto are_members = [&](const std::vector<int>& ranks) {
    return std::ranges::all_of(ranks, is_member) && std::ranges::is_sorted(ranks);
  };
  if (!are_members(decision.gone) || !are_members(decision.leavers) ||
      !are_members(decision.learners) ||
      std::max(decision.shrinker, decision.agreer) >= group_.size() || decision.first_number < 0 ||
      (decision.first_number > engine_.numbered && !decision.newcomers.empty())) {
    throw Error(Code::protocol, "it spoke of a rank that is not in the group");
  }
}

void Agreement::on_frame(int peer, const Frame& frame) {
  group_.check_sender(peer);
  const auto [agreement] = frame.header.as<Ballot>();
  Heard& heard = heard_[group_.roster->rank_of(peer)];
  switch (frame.header.kind) {
    case Ballot::kReport: {
      auto report = from_bytes<Report>(frame.payload);
      check(report.own);
      check(report.accepted);
      heard.report = std::move(report);
      heard.report_for = agreement;
      break;
    }
    case Ballot::kProposal: {
      auto proposal = from_bytes<Decision>(frame.payload);
      check(proposal);
      heard.proposal = std::move(proposal);
      heard.proposal_for = agreement;
      break;
    }
    case Ballot::kAcceptance: heard.acceptance_for = agreement; break;
    case Ballot::kOutcome: {
      auto outcome = from_bytes<Outcome>(frame.payload);
      check(outcome.latest);
      if (outcome.gave_up) heard.gave_up = std::move(outcome.gave_up);
      if (outcome.decided > outcome_.decided) adopt(outcome.decided, std::move(outcome.latest));
      break;
    }
    default: refuse_unknown_frame();
  }
  changed_.wake_all();
}

}  // namespace rondo::detail
