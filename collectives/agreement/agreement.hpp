#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/group/group.hpp>
#include <rondo/runtime/net/network.hpp>
#include <rondo/runtime/task/semaphore.hpp>

#include <map>

namespace rondo::detail {

/// What one member brings to an agreement.
struct Stance {
  bool shrinks = false;
  std::int64_t value = 0;
  bool admits = false;  ///< Those that have applied at this member.
  bool leaves = false;
  bool finishes = false;
  bool is_ready = true;  ///< To vote from now on, if it is a learner.
};

/// What the survivors of a group agree on. Ranks here are the group's.
struct Decision {
  std::int64_t least = 0;
  // These three are in rising order.
  std::vector<int> gone;
  std::vector<int> leavers;
  std::vector<int> learners;
  std::vector<PeerInfo> newcomers;
  int first_number = 0;  ///< Of the newcomers, in the job.
  // A member that called `shrink`, and one that called `agree`. With both, it is a mismatch.
  int shrinker = -1;
  int agreer = -1;
  bool has_work = false;  ///< Whether any that stays has yet to finish.
};

/// Consensus among a group's members while they die and their links are cut: Paxos, with ranks for
/// ballots.
///
/// Each member *reports* to the lowest one that it has not lost. That one, the coordinator, waits
/// for every member to report or be lost, and *proposes* a decision: the latest one that any of
/// them has accepted, or else its own. Once all that are left have *accepted* it, it stands. A rank
/// that is lost stays lost, so a report is also a promise to accept nothing from a lower
/// coordinator. Any two majorities meet, so once a decision stands, every later coordinator
/// proposes it again.
///
/// A newcomer is a *learner* at first: it takes part, but does not count towards a majority until a
/// decision says so. All who take part in one agreement know the decision of the last, so they
/// agree on who votes.
///
/// The *outcome* is a notice, which every member that hears it posts in turn. So nobody needs a
/// particular rank in order to hear it.
class Agreement final : private ChannelHandler {
 public:
  Agreement(Engine& engine, const Group& group);
  Agreement(const Agreement&) = delete;
  Agreement& operator=(const Agreement&) = delete;
  ~Agreement() override;

  /// A member on which this throws, for any reason but a mismatch, takes no further part.
  Task<Decision> reach(Stance stance, AgreementOptions options);
  /// The same without a call.
  void give_up(const Error& cause);

  /// As the group is made. They are in rising order.
  void begin_with_learners(std::vector<int> ranks);
  bool has_learners() const noexcept { return !learners_.empty(); }

  struct Report {
    Decision own;  ///< As if this member were the only one to have a say.
    int accepted_from = -1;
    Decision accepted;
  };
  struct Outcome {
    std::uint32_t decided = 0;  ///< How many agreements have ended.
    Decision latest;
    std::optional<Error> gave_up;
  };

 private:
  /// The latest of each kind from one member, with the number of the agreement that it is for.
  struct Heard {
    std::uint32_t report_for = 0;
    Report report;
    std::uint32_t proposal_for = 0;
    Decision proposal;
    std::uint32_t acceptance_for = 0;
    std::optional<Error> gave_up;
  };

  Decision own_decision(const Stance& stance) const;
  void withhold_fresh_losses(Decision& own) const;
  Task<> take_part(Report report);
  Task<> follow(int coordinator, Report& report);
  Task<> coordinate(const Report& own);
  Decision decide(const std::vector<int>& reporters) const;
  std::vector<bool> who_stays(std::vector<int> reporters) const;
  void adopt(std::uint32_t decided, Decision decision);
  /// Until none of `ranks` is `awaited` without being gone, or there is a decision.
  Task<> wait_for(std::vector<int> ranks, std::uint32_t Heard::* awaited, Duration grace);

  bool is_decided() const noexcept { return outcome_.decided >= begun_; }
  bool is_gone(int rank) const;
  bool is_learner(int rank) const { return std::ranges::binary_search(learners_, rank); }
  std::vector<int> gone() const;
  void need_enough_without(const std::vector<int>& gone) const;
  std::vector<int> in_job(const std::vector<int>& ranks) const;
  std::string describe() const;
  void post(int rank, std::uint8_t kind, Bytes payload = {});
  void spread_outcome();
  void check(const Decision& decision) const;

  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int /*peer*/, const Error& /*cause*/) override { changed_.wake_all(); }

  Engine& engine_;
  Network& network_;
  const Group& group_;
  const std::uint64_t channel_;
  Semaphore turn_{1};
  std::uint32_t begun_ = 0;  // Also the number of the present agreement, from 1.
  const char* operation_ = "";
  AgreementOptions options_;
  std::vector<int> learners_;
  std::vector<int> gone_at_first_;  // Only on a learner.
  Outcome outcome_;
  std::map<int, Heard> heard_;
  WaitQueue changed_;
};

}  // namespace rondo::detail
