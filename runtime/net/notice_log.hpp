#pragma once
#include <rondo/runtime/net/channels.hpp>
#include <rondo/runtime/net/news.hpp>

namespace rondo::detail {

/// The notices that some rank may still need: this rank's own, and those that ranks which have left
/// have handed it. Each goes over every link to its audience, and over every new one. So a notice
/// outlives its group, which can be freed.
class NoticeLog {
 public:
  /// Beyond this, the oldest are dropped.
  static constexpr std::size_t kMostBytes = 128 * std::size_t{1024};

  struct Posted {
    static constexpr auto kKind = frame_kind(Protocol::membership, 0);
  };

  /// `gone` must outlive it.
  NoticeLog(const Engine& engine, Router& router, Channels& channels, const RankSet& gone)
      : engine_(engine), router_(router), channels_(channels), gone_(gone) {}

  void post(const FrameHeader& header, std::vector<std::byte> payload, std::int64_t precedence,
            const RankSet& audience);
  /// Hands a notice to its channel, if it is for this rank.
  void read(const Notice& notice);
  /// The same, and sees to it that the rest of its audience gets it.
  void adopt(Notice notice);
  void on_link(int peer);
  /// Drops the notices whose audience is gone.
  void prune();
  /// The oldest first.
  std::vector<Notice> notices() const { return {notices_.begin(), notices_.end()}; }

 private:
  using Notices = std::list<Notice>;

  void keep(Notice notice);
  void send(Notice& notice, int peer);
  void erase(Notices::iterator notice);
  /// A channel has up to two notices: this rank's own, and another's.
  std::pair<std::uint64_t, bool> key_of(const Notice& notice) const;

  const Engine& engine_;
  Router& router_;
  Channels& channels_;
  const RankSet& gone_;
  Notices notices_;
  std::map<std::pair<std::uint64_t, bool>, std::pair<Notices::iterator, std::size_t>> index_;
  std::size_t bytes_ = 0;
};

}  // namespace rondo::detail
