#include <rondo/runtime/net/fabric/provider.hpp>
#include <rondo/runtime/net/fabric/stream.hpp>
#include <rondo/runtime/net/frame_buffer.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <cstring>

namespace rondo::detail {
namespace {

/// Frames on a FabricStream. The handshake's socket carries each side's introduction and then
/// nothing, but stays open: a datagram endpoint need not notice that its peer is gone.
///
/// Providers connect at the first message, and when two first messages cross, the provider net may
/// close the connection that it has just begun to use. So the caller starts its stream with one
/// byte, and the other side sends nothing until that has come.
class FabricLink final : public Link {
 public:
  FabricLink(FabricEndpoint& endpoint, int peer, Socket socket, Caller caller)
      : endpoint_(&endpoint), stream_(endpoint, peer), socket_(std::move(socket)) {
    const FabricIntroduction own = stream_.introduction();
    if (socket_.write_some(bytes_of(own)) != sizeof own) {
      throw Error(Code::system, "a new connection has no room for a fabric address");
    }
    stream_.hold_sends(caller == Caller::peer);
    if (caller == Caller::self) stream_.write(bytes_of(std::byte{}));
  }

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override {
    static constexpr std::array<std::byte, kStreamAlignment> kZeros{};
    const std::size_t padded = round_up(payload.size(), kStreamAlignment);
    if (stream_.room() < sizeof header + padded) return false;
    stream_.write(bytes_of(header));
    stream_.write(payload);
    if (padded != payload.size()) stream_.write(Bytes(kZeros).first(padded - payload.size()));
    if (urgency != Urgency::sometime) due_ = stream_.written();
    if (urgency == Urgency::now) stream_.push();
    return true;
  }

  /// Writers that wait for `flushed` are woken by this too, so it is false until that is true.
  bool has_room() override {
    return stream_.completed() >= due_ && stream_.room() >= sizeof(FrameHeader) + kLargestPayload;
  }

  bool flushed() override {
    if (stream_.completed() >= due_) return true;
    stream_.push();
    endpoint_->progress();
    stream_.push();
    return stream_.completed() >= due_;
  }

  /// A completed send may still be lost if the endpoint closes. The one proof of arrival is that
  /// the peer hangs up, which it does on reading a goodbye.
  bool delivered() override {
    said_goodbye_ = true;
    return socket_->ended.has_value();
  }

  bool receive(Frame& frame) override {
    if (!socket_->expects(Socket::Event::readable)) [[unlikely]] {
      read_socket();
    }
    if (take_frame(frame)) return true;
    // Slots are posted again only now, so that an answer does not wait for that.
    stream_.post_receives();
    stream_.push();
    // One look at the queue serves all links, so it is taken by the first that has seen the last.
    if (round_ == endpoint_->round()) endpoint_->progress();
    round_ = endpoint_->round();
    stream_.push();
    if (take_frame(frame)) return true;
    if (broken()) [[unlikely]] {
      linger();
    }
    return false;
  }

  void release(std::uint64_t position) override { in_.release(position); }
  bool crowded() const override { return in_.crowded(); }
  const char* ended() const override { return verdict_.empty() ? nullptr : verdict_.c_str(); }

  bool prepare_sleep(bool wants_room) override {
    stream_.push();
    if (stream_.readable() || in_.crowded() || (wants_room && has_room())) return false;
    if (!socket_->ended && !socket_->expects(Socket::Event::readable)) return false;
    if (stream_.unsettled() || broken()) endpoint_->wake_soon();
    return endpoint_->prepare_sleep();
  }

  void trim() override { in_.trim(); }
  void end_sleep() override { endpoint_->end_sleep(); }

 private:
  static constexpr Duration kLingerTime = std::chrono::milliseconds(30);
  static constexpr int kLingerPolls = 16;

  bool broken() const { return socket_->ended || stream_.error() != 0; }

  bool take_opening() {
    std::byte opening{};
    const bool came = stream_.readable() && stream_.read_some(mutable_bytes_of(opening)) != 0;
    stream_.hold_sends(!came);
    stream_.push();
    return came;
  }

  bool take_frame(Frame& frame) {
    if (stream_.holds_sends() && !take_opening()) return false;
    while (buffered_ == 0 || !in_.receive(frame)) {
      if (!stream_.readable()) return false;
      if (buffered_ == 0 && take_in_place(frame)) return true;
      const MutableBytes space = in_.space();
      if (space.empty()) return false;
      const std::size_t count = stream_.read_some(space);
      in_.filled(count);
      buffered_ += count;
      quiet_polls_ = 0;
    }
    buffered_ -= sizeof frame.header + round_up(frame.payload.size(), kStreamAlignment);
    return true;
  }

  /// A message that is exactly one frame needs no copy, unless the frame is held.
  bool take_in_place(Frame& frame) {
    const Bytes message = stream_.whole_message();
    if (message.size() < sizeof frame.header ||
        reinterpret_cast<std::uintptr_t>(message.data()) % kStreamAlignment != 0) {
      return false;
    }
    std::memcpy(&frame.header, message.data(), sizeof frame.header);
    const Bytes rest = message.subspan(sizeof frame.header);
    if (rest.size() != round_up(frame.header.size, kStreamAlignment)) return false;
    frame.payload = rest.first(frame.header.size);
    frame.position = kEverything;
    stream_.skip_message();
    quiet_polls_ = 0;
    return true;
  }

  void read_socket() {
    if (socket_->ended) return;
    if (heard_ < sizeof peer_) {
      heard_ += socket_->read_some(mutable_bytes_of(peer_).subspan(heard_));
      if (heard_ == sizeof peer_) stream_.meet(peer_);
    } else if (std::byte extra{}; socket_->read_some(mutable_bytes_of(extra)) != 0) {
      throw Error(Code::protocol, "it sent more than its fabric address");
    }
    if (!socket_->ended) socket_->expect(Socket::Event::readable);
  }

  /// News of the end can overtake the peer's last messages, so it is believed only after a quiet
  /// spell. A rank that has said goodbye has no use for them.
  void linger() {
    const Duration now = Loop::current().now();
    if (quiet_polls_++ == 0) quiet_since_ = now;
    const bool waited = quiet_polls_ > kLingerPolls && now - quiet_since_ > kLingerTime;
    if (!waited && !(said_goodbye_ && socket_->ended)) return;
    verdict_ = socket_->ended
                   ? "died: its connection ended without a goodbye"
                   : fmt::format("cannot be reached through the provider {}: {}",
                                 endpoint_->provider(), libfabric().strerror(stream_.error()));
  }

  FabricEndpoint* endpoint_;
  FabricStream stream_;
  Socket socket_;
  FrameBuffer in_;
  FabricIntroduction peer_;
  std::size_t heard_ = 0;     // Of `peer_`, in bytes.
  std::uint64_t due_ = 0;     // The end of the last frame that counts for `flushed`.
  std::uint64_t round_ = 0;   // The endpoint's, when this link last looked.
  std::size_t buffered_ = 0;  // In `in_`, and not yet given as frames.
  bool said_goodbye_ = false;
  int quiet_polls_ = 0;
  Duration quiet_since_{};
  std::string verdict_;
};

class LoadedFabric final : public Fabric {
 public:
  LoadedFabric(Reactor& reactor, const FabricNeeds& needs)
      : offer_(choose_provider(needs)), endpoint_(reactor, *offer_, needs.peers) {
    log(Level::info, [&] {
      return fmt::format("uses the provider {} on {}, and {} when idle", endpoint_.provider(),
                         offer_->domain_attr->name,
                         endpoint_.sleeps_when_idle() ? "sleeps" : "polls");
    });
  }

  std::unique_ptr<Link> link_to(int peer, Socket socket, Caller caller) override {
    return std::make_unique<FabricLink>(endpoint_, peer, std::move(socket), caller);
  }

 private:
  FabricOwned<fi_info> offer_;
  FabricEndpoint endpoint_;
};

}  // namespace

std::unique_ptr<Fabric> open_fabric(Reactor& reactor, const FabricNeeds& needs) {
  return std::make_unique<LoadedFabric>(reactor, needs);
}

}  // namespace rondo::detail
