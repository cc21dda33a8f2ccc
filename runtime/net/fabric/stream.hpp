#pragma once
#include <rondo/runtime/net/fabric/messages.hpp>

namespace rondo::detail {

/// What a peer must know to send to one stream. Nothing in it has a length of its own.
struct FabricIntroduction {
  std::uint64_t token = 0;  ///< Random, so that only who is told it can reach the stream.
  std::uint64_t slot_bytes = 0;
  std::array<char, 64> provider{};
  FabricAddress address{};
};

/// Bytes to and from one peer, in order, as messages.
///
/// Providers connect at the first message, and when two first messages cross, the provider net may
/// close the connection that it has just begun to use. So one side *opens* with an empty message,
/// and the other sends nothing until that has come.
class FabricStream {
 public:
  FabricStream(FabricMessages& messages, bool opens);
  FabricStream(const FabricStream&) = delete;
  FabricStream& operator=(const FabricStream&) = delete;
  ~FabricStream();

  FabricIntroduction introduction() const;
  /// Nothing is sent before this. Throws if the two cannot talk.
  void meet(FabricIntroduction peer);

  void write(Bytes bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }
  /// Posts what there are slots for. True if that is all.
  bool push() { return (out_.empty() && !must_open_) || post_sends(); }
  /// Both count bytes from the start of the stream.
  std::uint64_t written() const noexcept { return posted_ + out_.size() - taken_; }
  std::uint64_t completed() const noexcept {
    return sends_.empty() ? posted_ : sends_.front().place;
  }

  /// What is left of the next message, if that has come. It stays where it is until the next call.
  Bytes peek();
  void consume(std::size_t bytes) noexcept { read_ += bytes; }
  /// Whether `peek` has work to do.
  bool has_arrivals() const noexcept { return current_ != nullptr || has_next(); }

  /// libfabric's code for the first failure in either direction, or 0.
  int error() const noexcept { return error_; }
  void trim();

 private:
  friend FabricMessages;
  using Slot = FabricMessages::Slot;

  bool post_sends();
  bool has_next() const noexcept {
    return !arrived_.empty() && arrived_.front().prefix().number == received_;
  }
  void note_sent(int error) noexcept;
  void note_received(Slot& slot) noexcept;

  FabricMessages& messages_;
  std::uint64_t token_;
  int error_ = 0;

  fi_addr_t peer_ = FI_ADDR_NOTAVAIL;
  std::uint64_t peer_token_ = 0;
  std::size_t largest_send_ = 0;  // 0 until the peer is met.
  bool must_open_;
  bool may_send_;
  std::vector<std::byte> out_;
  std::size_t taken_ = 0;  // Of `out_`.
  std::uint64_t posted_ = 0;
  std::uint64_t sent_ = 0;  // Messages.
  List<Slot> sends_;        // In flight, oldest first.
  std::size_t in_flight_ = 0;

  List<Slot> arrived_;  // By their numbers.
  Slot* current_ = nullptr;
  std::size_t read_ = 0;  // Of that.
  std::uint64_t received_ = 0;
};

}  // namespace rondo::detail
