#pragma once
#include <rondo/runtime/net/notice_log.hpp>

namespace rondo::detail {

/// Which ranks are gone, and why. A rank that is gone stays gone.
///
/// Failures and deaths are rare and concern everyone, so they are passed on over every link. That a
/// rank has finished is known to those that it had links to, and to its *heirs*: the nearest ranks
/// on either side that are left, which pass it on in turn as they leave. Anyone else asks those.
///
/// In a job that admits newcomers, the ranks that its members have gone on without are *retired*.
/// All but the latest of those are then *forgotten*, so that memory does not grow with their
/// number.
class Membership final : private FrameSink {
 public:
  Membership(Engine& engine, Router& router, Channels& channels,
             PeerMap<DeliveryCounter>& deliveries);

  /// Why `peer` is gone, or null.
  const Error* lost(int peer) const {
    return !gone_.empty() && gone_.contains(peer) ? &cause_of(peer) : nullptr;
  }
  const RankSet& gone() const noexcept { return gone_; }
  /// Those of them that did not finish.
  const std::vector<int>& lost_in_order() const noexcept { return lost_; }
  /// Also those whose last frames are still to be read.
  const RankSet& ended() const noexcept { return ended_; }
  bool has_failed(int peer) const { return known_.failures.contains(peer); }
  NoticeLog& notice_log() noexcept { return notice_log_; }

  // For the Admissions.

  /// A newcomer knows of no other ranks.
  void begin_among(const RankSet& members);
  void retire_all_but(const RankSet& members);
  std::function<void(const RankSet& ranks)> on_forget;

  // For the Connector.

  /// While a connection to `peer` may yet bring frames, hearsay does not make it gone.
  void hold(int peer) { held_.insert(peer); }
  void release(int peer);
  std::vector<int> held() const { return {held_.begin(), held_.end()}; }
  /// What another rank has concluded of `peer`, or null.
  const Error* rumour_of(int peer) const;
  /// For a rank that cannot be reached: asks those that would be its heirs whether it has finished.
  /// True once one has said, twice, that it does not know.
  bool inquire(int peer);
  void end_inquiry(int peer);
  /// Something has taken a call to `peer`, so it may be a busy heir of others.
  void note_reachable(int peer) { unreachable_.erase(peer); }
  /// This rank's own verdict.
  void give_up_on(int peer, const Error& loss);
  void hear_exit(int peer, Bytes record);
  /// Reads the exit records that have come. False while a rank has yet to send one that it
  /// announced, which may hold news of any other.
  std::function<bool()> collect_exits;

  // For the Departure.

  void begin_leaving();
  bool is_leaving() const noexcept { return is_leaving_; }
  /// An heir is told all that this rank knows, and any other only of this rank.
  std::vector<std::byte> exit_record(int peer, bool is_heir) const;
  void say_goodbye(int peer);

 private:
  struct Inquiry {
    std::set<int> asked;  // That have not answered.
    std::map<int, int> denials;
  };

  const Error& cause_of(int peer) const;
  void hear(News news);
  void note_loss(std::map<int, Error>& table, int rank, const Error& cause);
  /// For a rank that has ended.
  Error ending(int peer) const;
  /// Makes `peer` gone, if it has ended and none of its frames can still come.
  void settle(int peer);
  void declare(int peer, const Error& cause);
  void check_deliveries(int peer);
  void add_loss(News& news, int rank) const;
  void spread_losses();
  void link_to_heirs();
  void mend_soon();
  void forget(const RankSet& ranks) override;
  void answer_inquiry(int peer, int about);
  void on_frame(int peer, const Frame& frame) override;

  Engine& engine_;
  Router& router_;
  PeerMap<DeliveryCounter>& deliveries_;
  News known_;  // Its notices are in the notice log.
  RankSet ended_;
  RankSet gone_;
  RankSet forgotten_;
  std::vector<int> retired_;             // And not forgotten. The oldest first.
  mutable std::map<int, Error> causes_;  // Made on demand, if it has finished or is forgotten.
  std::vector<int> lost_;
  NoticeLog notice_log_;
  std::vector<int> unspread_;
  std::set<int> held_;
  std::map<int, Inquiry> inquiries_;
  RankSet unreachable_;
  bool is_leaving_ = false;
  TimerFor<std::function<void()>> spreading_{[this] { spread_losses(); }};
  TimerFor<std::function<void()>> mending_{[this] { link_to_heirs(); }, Timer::Kind::watchdog};
};

}  // namespace rondo::detail
