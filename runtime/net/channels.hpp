#pragma once
#include <rondo/runtime/net/router.hpp>

#include <map>
#include <set>

namespace rondo::detail {

struct Findings;

/// The frames of one use of one group, which have the same id on every member.
class ChannelHandler : public FrameSink {
 public:
  /// Adds this rank's answer to a survey that `initiator` has begun on this channel.
  virtual void answer(int /*initiator*/, std::uint64_t /*question*/, Findings& /*findings*/) {}
  /// The program will make no more calls, though its actors serve on for a while.
  virtual void on_finishing() {}
  /// The last chance to post a notice.
  virtual void on_leaving() {}
};

/// Hands frames to the channels that higher layers have registered. A quicker rank may write to one
/// before it is there.
class Channels final : public FrameSink {
 public:
  static constexpr std::size_t kMostEarlyBytes = std::size_t{256} << 20U;
  static constexpr std::size_t kMostDetached = 3072;  ///< That are remembered.

  /// Frames that came early are handed over now.
  void attach(std::uint64_t id, ChannelHandler& channel);
  /// For good: frames that still come are dropped.
  void detach(std::uint64_t id);
  ChannelHandler* find(std::uint64_t id) const;
  void on_finishing() const;
  void on_leaving() const;

  void on_frame(int peer, const Frame& frame) override;

 private:
  struct Early {
    std::size_t cost() const { return sizeof(Early) + payload.size(); }
    int peer;
    FrameHeader header;
    std::vector<std::byte> payload;
  };

  void on_lost(int peer, const Error& cause) override;
  void forget(const RankSet& ranks) override;

  std::map<std::uint64_t, ChannelHandler*> attached_;
  std::set<std::uint64_t> detached_;  // The latest, as only they can have frames on the way.
  std::list<std::uint64_t> detached_in_order_;
  std::multimap<std::uint64_t, Early> early_;
  PeerMap<std::size_t> early_bytes_;
};

}  // namespace rondo::detail
