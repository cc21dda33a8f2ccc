#pragma once
#include <rondo/collectives/group/step.hpp>
#include <rondo/collectives/group/watchdog.hpp>
#include <rondo/runtime/net/credit_window.hpp>

#include <vector>

namespace rondo::detail {

/// How an algorithm passes chunks to the other members of its group, whatever the transport. Ranks
/// are the job's.
///
/// Each member has two *inboxes* for each other one, so one fills while the other is read: a credit
/// window of two chunks. Credits carry over from call to call. In a group with a long link, the
/// window also holds the chunks, and the credits, that are on their way.
class Exchange final : private ChannelHandler {
 public:
  static constexpr int kInboxes = 2;
  /// A group's window has this many times the inboxes.
  static constexpr std::uint32_t lead_at(std::size_t depth) { return 2 * depth - 1; }

  struct Chunk {
    static constexpr auto kKind = frame_kind(Protocol::channels, 1);
    /// The same fields with no payload and no credit, for a neighbour that gets no chunk.
    static constexpr auto kBareKind = frame_kind(Protocol::channels, 2);
    Fingerprint call;
    std::uint32_t number;
  };

  Exchange(Engine& engine, const Group& group, CallChecker& calls, Revocation& revocation);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() override;

  /// Takes the frames and the losses that have come so far.
  void attach(int left, int right);

  /// Waits for a free inbox at `peer`. The chunk is not looked at afterwards.
  Step send(int peer, Bytes chunk);
  /// The next chunk from `peer`, which must have this size, where it lies. It is good until the
  /// next `co_await`, and its inbox stays in use until `release`.
  Task<Bytes> receive(int peer, std::size_t bytes);
  /// Tells `peer` that an inbox is free.
  void release(int peer);
  /// `receive`, copy and `release`. A link may save the copy, so a failure can leave part of it.
  Task<> receive_into(int peer, MutableBytes place);

  // For shared slots, in which members show their fingerprints themselves.

  /// This call will be checked against that many members, this one included. If they are all, the
  /// neighbours need no frames.
  void compares_with(int members) noexcept {
    if (members == group_.size()) told_right_ = calls.has_heard_left = true;
  }
  /// Until `peer` has raised the flag. It suspends at least once.
  Task<> wait_for(int peer, const Flag& flag, std::uint64_t value);

  // For the collective actor.

  /// Throws if the group has been revoked, or has lost a member.
  void begin(std::uint32_t number, Fingerprint call, Duration timeout);
  /// Makes sure that the right neighbour has this call's fingerprint, that the left one's is the
  /// same, and that all that was sent will arrive while this rank computes. If that takes waiting,
  /// it gives false, and `settle` does the rest.
  bool try_settle();
  Task<> settle();
  void end() noexcept;

  CallChecker& calls;

 private:
  static constexpr Credit kOneChunk{1, kLargestPayload};
  struct Lane {
    CreditWindow out;
    CreditWindow in;
    std::uint32_t first = 0;
    bool is_unflushed = false;
    std::vector<HeldFrame> inboxes;  // Made when the first chunk comes.
    WaitQueue changed;
  };

  FrameHeader chunk_header() const noexcept;
  void throw_if_revoked() const;
  bool try_send(int peer, Bytes chunk);
  Task<> wait_and_send(int peer, Bytes chunk);
  /// False if the chunk has yet to be sent.
  Task<bool> finish_write(int peer, std::unique_ptr<Rma> started);
  void note_sent(int peer);
  void wrote_to(int peer);
  bool check_flushed(int peer);
  void tell_right();
  void drop_unwanted_chunks() noexcept;
  void revoke_if_beyond_finished();
  /// To be called before each wait for `peer`. Throws if there is no point in it.
  [[nodiscard]] Router::WaitingFor before_waiting(int peer);
  auto wait_on(int peer);
  auto wait_to_write(int peer);

  void on_frame(int peer, const Frame& frame) override;
  void on_lost(int peer, const Error& cause) override;
  void answer(int initiator, std::uint64_t question, Findings& findings) override {
    watchdog_.answer(initiator, question, findings);
  }
  void on_finishing() override;
  void on_leaving() override { revocation_.stop_holding_back(); }

  Network& network_;
  Router& router_;
  const Group& group_;
  Revocation& revocation_;
  const std::uint64_t channel_;
  const Credit window_;
  PeerMap<Lane> lanes_;
  int right_ = 0;
  Urgency urgency_ = Urgency::soon;
  bool told_right_ = false;
  std::vector<int> unflushed_;
  /// A member that only serves on, and the first call that it will never make.
  std::optional<std::pair<int, std::uint32_t>> finished_;
  Watchdog watchdog_;
};

}  // namespace rondo::detail
