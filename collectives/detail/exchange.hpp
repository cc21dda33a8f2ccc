#pragma once
#include <rondo/collectives/detail/call.hpp>
#include <rondo/collectives/detail/group.hpp>
#include <rondo/collectives/detail/revocation_delay.hpp>
#include <rondo/collectives/detail/step.hpp>
#include <rondo/collectives/detail/watchdog.hpp>

#include <array>
#include <optional>

namespace rondo::detail {

/// How an algorithm talks to the other members of its group, whatever the transport. Ranks are the
/// job's.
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

  /// Waits for a free inbox at `peer`. The chunk is not looked at afterwards.
  Step send(int peer, Bytes chunk);
  /// The next chunk from `peer`, which must have this size, where it lies. It is good until the
  /// next `co_await`, and its inbox stays in use until `release`.
  Task<Bytes> receive(int peer, std::size_t bytes);
  /// Tells `peer` that an inbox is free.
  void release(int peer);
  /// `receive`, copy and `release`. A link may save the copy, so a failure can leave part of it.
  Task<> receive_into(int peer, MutableBytes place);

  /// Fails the call on every member, showing what two of them meant by it.
  [[noreturn]] void mismatch(int peer, const std::string& theirs, const std::string& own);

  // For the board, on which members show their fingerprints themselves.

  std::uint32_t number() const noexcept { return number_; }
  const Call& call() const noexcept { return call_; }
  /// This call will be checked against that many members, this one included. If they are all, the
  /// neighbours need no frames.
  void compares_with(int members) noexcept {
    if (members == group_.size()) told_right_ = heard_left_ = true;
  }
  void check(int peer, std::uint32_t number, const Call& call) {
    if (number != number_ || call != call_) [[unlikely]] {
      mismatch(peer, number == number_ ? to_text(call) : "another call, which has returned",
               to_text(call_));
    }
  }
  /// Until `peer` has raised the flag. It suspends at least once.
  Task<> wait_for(int peer, const Flag& flag, std::uint64_t value);

  // For the collective actor.

  /// Those with which fingerprints are compared in every call.
  void set_neighbours(int left, int right) noexcept {
    left_ = left;
    right_ = right;
  }
  /// Throws if the group has been revoked, or has lost a member.
  void begin(std::uint32_t number, const Call& call, Duration timeout);
  /// Makes sure that the right neighbour has this call's fingerprint, that the left one's is the
  /// same, and that all that was sent will arrive while this rank computes. If that takes waiting,
  /// it gives false, and `settle` does the rest.
  bool try_settle();
  Task<> settle();
  void end() noexcept;
  /// Makes the call with this number, and all later ones, fail on every member. Gives the first
  /// cause.
  Error revoke(std::uint32_t number, const Error& cause);
  /// The same for a cause on this rank, which the others hear after a RevocationDelay.
  Error give_up(std::uint32_t number, const Error& cause);
  bool holds_back_revocation() const noexcept { return delay_.armed(); }
  /// The same two from the call that is running, or else the next.
  void revoke_now(const Error& cause) { revoke(in_call_ ? number_ : number_ + 1, cause); }
  void give_up_now(const Error& cause) { give_up(in_call_ ? number_ : number_ + 1, cause); }
  /// The first cause, once any call has been revoked.
  const Error* revocation() const noexcept { return revocation_ ? &*revocation_ : nullptr; }
  /// `cause` as the other members should hear it: with the call, and the ranks at fault.
  Error failure_of(std::uint32_t number, const Call& call, const Error& cause) const;

  std::function<void()> on_revoked = [] {};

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

  Lane& lane(int peer);
  FrameHeader header(FrameKind kind) const noexcept;
  bool try_send(int peer, Bytes chunk);
  Task<> wait_and_send(int peer, Bytes chunk);
  void wrote_to(int peer);
  void tell_right();
  bool revoked() const noexcept;
  /// False if that changes nothing.
  bool revoke_here(std::uint32_t number, const Error& cause);
  Error held_back_cause() const;
  void announce(const Error& cause);
  /// To be called before each wait for `peer`. Throws if there is no point in it.
  void before_waiting(int peer);
  auto wait_on(int peer);
  void compare(int peer, std::uint32_t number, const Call& call);
  Error mismatch_of(std::uint32_t number, int peer, const std::string& theirs,
                    const std::string& own) const;

  std::string describe_call(std::uint32_t number, const Call& call) const;

  void on_frame(int peer, const Frame& frame) override;
  std::optional<Notice> notice_for(int peer) const override;
  void on_lost(int peer, const Error& cause) override;
  std::string describe_call() const override { return describe_call(number_, call_); }
  void stalled() override;
  void timed_out(const Error& error) override {
    revoke(number_, {error.code(), error.what(), error.ranks(), name_of(call_.operation)});
  }

  Engine& engine_;
  Router& router_;
  const Group& group_;
  std::vector<std::unique_ptr<Lane>> lanes_;  // By the job's ranks, made on first use.
  int left_ = 0;
  int right_ = 0;

  std::uint32_t number_ = ~std::uint32_t{0};  // Of the latest call to begin. It wraps around.
  Call call_;
  Call previous_call_;
  Urgency urgency_ = Urgency::soon;
  bool in_call_ = false;
  bool told_right_ = false;
  bool heard_left_ = false;
  std::vector<Early> early_;
  std::vector<int> unflushed_;

  std::optional<Error> death_;  // Of the first member that died.
  std::optional<Error> revocation_;
  std::optional<Error> announced_;  // What the other members are told of it.
  std::uint32_t revoked_from_ = 0;
  RevocationDelay delay_{engine_, [this] { announce(held_back_cause()); }};
  Watchdog watchdog_;
};

}  // namespace rondo::detail
