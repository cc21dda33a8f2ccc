#pragma once
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/fabric/inboxes.hpp>
#include <rondo/runtime/net/fabric/rma_endpoint.hpp>
#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/net/frame_buffer.hpp>

namespace rondo::detail {

/// What a rank's links share, in the order in which it must open.
struct FabricParts {
  FabricParts(Reactor& reactor, FabricOwned<fi_info> offer) : domain(reactor, std::move(offer)) {}

  FabricDomain domain;
  InboxPool inboxes;
  FabricMessages messages{domain};
  RegistrationCache cache{domain};
  // They are apart, so that the first messages of two never cross.
  RmaEndpoint initiator{domain, cache};
  RmaEndpoint target{domain, cache};
};

/// Frames on a FabricStream. The handshake's socket carries each side's introduction and then
/// nothing, but stays open: a datagram endpoint need not notice that its peer is gone.
///
/// A large payload is written into one of two inboxes that the peer has granted, and only its
/// header goes on the stream. The peer grants the inbox again when it has released the frame.
///
/// No peer ever writes a user's buffer. If an RMA fails, or memory cannot be registered, the stream
/// carries the data. A link has one write in flight, so a group whose window is widened for a long
/// round trip sends its chunks on the stream.
class FabricLink final : public Link, private InboxPool::Holder {
 public:
  FabricLink(FabricParts& parts, Socket socket, Caller caller);
  ~FabricLink() override;

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override;
  /// Writers that wait for `flushed` are woken by this too, so it is false until that is true.
  bool has_room() override { return stream_.completed() >= due_ && !stuck_; }
  bool flushed() override;
  bool delivered() override;

  bool receive(Frame& frame) override;
  void release(std::uint64_t position) override;
  /// A peer that has no inbox uses the stream.
  bool crowded() const override { return false; }
  const char* ended() const override { return verdict_.empty() ? nullptr : verdict_.c_str(); }

  bool prepare_sleep(bool wants_room) override;
  void end_sleep() override;
  void trim() override;

  std::unique_ptr<Rma> write(const FrameHeader& header, Bytes payload) override;
  std::unique_ptr<Rma> expose(Bytes bytes, std::vector<std::byte>& ticket) override;
  std::unique_ptr<Rma> read(Bytes ticket, MutableBytes place) override;

 private:
  class Write;
  static constexpr std::uint32_t kInboxes = 2;
  static constexpr std::uint64_t kGranted = kEverything;

  struct OwnInbox {
    Inbox* inbox = nullptr;
    std::uint64_t position = kGranted;  // Or else that of the frame in it.
  };

  void append(FrameHeader header, Bytes payload, Urgency urgency);
  void push() { stuck_ = !stream_.push(); }
  bool broken() const { return socket_->ended || stream_.error() != 0; }
  bool take_frame(Frame& frame);
  bool take_from_stream(Frame& frame);
  /// Deals with a frame about inboxes. True if that makes it one for the router.
  bool take_notice(Frame& frame);
  void grant(std::uint32_t number);
  OwnInbox& granted(std::uint32_t number);
  void recall_inboxes() override;
  void read_socket();
  void linger();

  FabricParts& parts_;
  FabricStream stream_;
  Socket socket_;
  FabricIntroduction peer_;
  std::size_t heard_ = 0;    // Of `peer_`, in bytes.
  std::uint64_t due_ = 0;    // The end of the last frame that counts for `flushed`.
  bool stuck_ = false;       // The stream has bytes for which it found no slot.
  std::uint64_t round_ = 0;  // The messages', when this link last looked.
  FrameBuffer in_{kLargestFabricPayload};
  std::size_t buffered_ = 0;  // In `in_`, and not yet given as frames.

  std::array<OwnInbox, kInboxes> own_inboxes_;
  std::uint64_t inbox_frames_ = 0;
  std::array<std::optional<RemoteMemory>, kInboxes> free_inboxes_;  // The peer's.
  int writes_ = 0;
  int failed_writes_ = 0;  // In a row.

  bool said_goodbye_ = false;
  int quiet_polls_ = 0;
  Duration quiet_since_{};
  std::string verdict_;
};

}  // namespace rondo::detail
