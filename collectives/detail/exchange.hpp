#pragma once
#include <rondo/collectives/detail/call.hpp>
#include <rondo/collectives/detail/group.hpp>
#include <rondo/collectives/detail/watchdog.hpp>

#include <array>
#include <optional>

namespace rondo::detail {

/// How an algorithm talks to the other members of its group, whatever the transport. Ranks are the
/// group's.
///
/// Each member has two *inboxes* for each other one, so one fills while the other is read. A sender
/// starts with a credit for each, spends one on a chunk, and gets it back when the receiver is done
/// with that chunk. Credits carry over from call to call.
///
/// Underneath, it compares the fingerprint on every frame with this member's own call, and spreads
/// the word when a call fails.
class Exchange final : private FrameSink, private Watchdog::Owner {
 public:
  static constexpr int kInboxes = 2;

  Exchange(Engine& engine, const Group& group);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override;

  int rank() const noexcept { return group_.rank; }
  int size() const noexcept { return group_.size(); }
  /// Around the ring, for a distance from 0 to `size()`.
  int ahead(int distance) const noexcept { return wrap(rank() + distance); }
  int behind(int distance) const noexcept { return wrap(rank() + size() - distance); }
  int right() const noexcept { return ahead(1); }
  int left() const noexcept { return behind(1); }

  /// Waits for a free inbox at `to`. The chunk is not looked at afterwards.
  Task<> send(int to, Bytes chunk);
  /// The next chunk from `from`, which must have this size, where it lies. It is good until the
  /// next `co_await`, and its inbox stays in use until `release`.
  Task<Bytes> receive(int from, std::size_t bytes);
  /// Tells `from` that an inbox is free.
  void release(int from);
  /// `receive`, copy and `release`.
  Task<> receive_into(int from, MutableBytes place);

  Task<> notify(int to) { return send(to, {}); }
  Task<> notified_by(int from) { return receive_into(from, {}); }

  /// The most that a chunk may hold. It must be the same on every member; tests shrink it.
  std::size_t chunk_bytes;

  // For the collective actor.

  /// Throws if the group has been revoked, or has lost a member.
  void begin(std::uint32_t number, const Call& call);
  /// Makes sure that the right neighbour has this call's fingerprint, that the left one's is the
  /// same, and that all that was sent will arrive while this rank computes. If that takes waiting,
  /// it gives false, and `settle` does the rest.
  bool try_settle();
  Task<> settle();
  void end() noexcept;
  /// Makes the call with this number, and all later ones, fail on every member. Gives the first
  /// cause.
  Error revoke(std::uint32_t number, const Error& cause);
  /// `cause` as the other members should hear it: with the call, and the ranks at fault.
  Error failure_of(std::uint32_t number, const Call& call, const Error& cause) const;

 private:
  struct Lane {
    int credits = kInboxes;
    int first = 0;
    int filled = 0;
    std::array<HeldFrame, kInboxes> inboxes;
    WaitQueue changed;
  };
  /// A fingerprint from a member that is ahead of this one.
  struct Early {
    int peer;
    std::uint32_t number;
    Call call;
  };

  int wrap(int rank) const noexcept { return rank >= size() ? rank - size() : rank; }
  Lane& lane(int peer);
  FrameHeader header(FrameKind kind) const noexcept;
  void wrote_to(int peer);
  void tell_right();
  bool revoked() const noexcept;
  /// To be called before each wait for `peer`. Throws if there is no point in it.
  void before_waiting(int peer);
  void compare(int peer, std::uint32_t number, const Call& call);

  std::string describe_call(std::uint32_t number, const Call& call) const;

  void on_frame(int peer, const Frame& frame) override;
  std::optional<Notice> notice_for(int peer) const override;
  void on_lost(int peer, const Error& cause) override;
  std::string describe_call() const override { return describe_call(number_, call_); }
  void stalled() override;
  void timed_out(const Error& error) override {
    revoke(number_, {error.code(), error.what(), error.ranks(), name_of(call_.operation)});
  }

  Router& router_;
  const Group& group_;
  std::vector<std::unique_ptr<Lane>> lanes_;  // By the job's ranks, made on first use.
  std::vector<bool> membership_;

  std::uint32_t number_ = ~std::uint32_t{0};  // Of the latest call to begin. It wraps around.
  Call call_;
  Call previous_call_;
  Urgency urgency_ = Urgency::soon;
  bool told_right_ = false;
  bool heard_left_ = false;
  std::vector<Early> early_;
  std::vector<int> unflushed_;

  std::optional<Error> death_;  // Of the first member that died.
  std::optional<Error> revocation_;
  std::uint32_t revoked_from_ = 0;
  Watchdog watchdog_;
};

}  // namespace rondo::detail
