#pragma once
#include <rondo/runtime/net/fabric/endpoint.hpp>

namespace rondo::detail {

/// What a peer must know to send to one stream. Nothing in it has a length of its own.
struct FabricIntroduction {
  std::uint64_t tag = 0;
  std::uint64_t message_bytes = 0;
  std::array<char, 64> provider{};
  FabricAddress address{};
};

/// Bytes to and from one peer, as tagged messages. What is written waits in a registered ring and
/// is sent from there. Messages land in slots that are posted in turn, so they are read in the
/// order in which they were sent, in whatever order they complete.
class FabricStream {
 public:
  static constexpr std::size_t kRingBytes = 2 * kLargestPayload;

  FabricStream(FabricEndpoint& endpoint, int peer);

  FabricIntroduction introduction() const;
  /// Nothing is sent before this. Throws if the two cannot talk.
  void meet(FabricIntroduction peer);

  std::size_t room() const noexcept { return kRingBytes - (written_ - completed_); }
  /// `bytes` must fit.
  void write(Bytes bytes);
  /// Frees the bytes whose sends are done, and posts what the provider will take.
  void push() {
    if (completed_ != written_ && !holds_sends_) advance_sends();
  }
  /// While this is on, what is written stays in the ring.
  void hold_sends(bool on) noexcept { holds_sends_ = on; }
  bool holds_sends() const noexcept { return holds_sends_; }
  /// Both count bytes from the start of the stream.
  std::uint64_t written() const noexcept { return written_; }
  std::uint64_t completed() const noexcept { return completed_; }

  /// Posts the slots that have been read, as far as the provider will take them.
  void post_receives();
  bool readable() const noexcept {
    return slots_read_ < slots_posted_ && region_.receives[turn_of(slots_read_)].done &&
           receive_error_ == 0;
  }
  /// Only if `readable`.
  std::size_t read_some(MutableBytes into);
  /// Only if `readable`. The next message, if it is sound and none of it has been read. It stays
  /// where it is until the `post_receives` after `skip_message`.
  Bytes whole_message() const noexcept {
    const FabricOperation& oldest = region_.receives[turn_of(slots_read_)];
    const bool whole =
        read_of_slot_ == 0 && oldest.error == 0 && oldest.bytes <= endpoint_.message_bytes();
    return {slot(slots_read_), whole ? oldest.bytes : 0};
  }
  void skip_message() noexcept { ++slots_read_; }

  /// Whether work is left that a wait object may not announce.
  bool unsettled() const noexcept {
    return completed_ < written_ || slots_posted_ - slots_read_ < depth_;
  }
  /// libfabric's code for the first failure in either direction, or 0.
  int error() const noexcept { return receive_error_ != 0 ? receive_error_ : send_error_; }

 private:
  void advance_sends();
  std::size_t turn_of(std::uint64_t number) const noexcept { return number & (depth_ - 1); }
  std::byte* ring() const noexcept { return region_.memory.get(); }
  std::byte* slot(std::uint64_t number) const noexcept {
    return ring() + kRingBytes + turn_of(number) * endpoint_.message_bytes();
  }
  std::size_t place_of(std::uint64_t position) const noexcept {
    return (position - origin_) % kRingBytes;
  }

  FabricEndpoint& endpoint_;
  std::size_t depth_;
  FabricRegion& region_;
  void* descriptor_;
  std::uint64_t own_tag_;

  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  std::uint64_t peer_tag_ = 0;
  std::size_t largest_send_ = 0;  // 0 until the peer is met.
  std::uint64_t origin_ = 0;      // A position that lies at the start of the ring.
  std::uint64_t written_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t completed_ = 0;
  std::uint64_t sends_posted_ = 0;
  std::uint64_t sends_done_ = 0;
  int send_error_ = 0;  // What has arrived can still be read.
  bool holds_sends_ = false;

  std::uint64_t slots_posted_ = 0;
  std::uint64_t slots_read_ = 0;
  std::size_t read_of_slot_ = 0;
  int receive_error_ = 0;
};

}  // namespace rondo::detail
