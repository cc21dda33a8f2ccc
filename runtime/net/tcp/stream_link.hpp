#pragma once
#include <rondo/runtime/net/frame_buffer.hpp>
#include <rondo/runtime/net/socket.hpp>

namespace rondo::detail {

/// Frames on a connection whose handshake is done: one of TCP's, or of the simulator's.
class StreamLink : public Link {
 public:
  explicit StreamLink(Socket socket) : socket_(std::move(socket)) {}

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override;
  bool has_room() override { return !stuck_; }
  bool flushed() override { return (!due_ && !stuck_) || push(); }
  bool delivered() override { return push() && socket_->acknowledged(); }
  bool catch_up() override { return reads_always_ = true; }

  bool receive(Frame& frame) override;
  void expect(const PostedReceive& posted) override { in_.expect(posted); }
  void forget(const PostedReceive& posted) noexcept override { in_.forget(posted); }
  void release(std::uint64_t position) override { in_.release(position); }
  bool crowded() const override { return in_.crowded(); }
  const char* ended() const override { return how_it_ended(*socket_); }

  bool prepare_sleep(bool wants_room) override;
  bool park(const std::function<void()>& unpark) override {
    socket_->on_event = unpark;
    return out_.empty() && !reads_always_;
  }
  void trim() override;

 protected:
  const Socket& socket() const noexcept { return socket_; }

 private:
  void append(Bytes bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }
  /// True if nothing is left to send.
  bool push();

  Socket socket_;
  FrameBuffer in_;
  std::vector<std::byte> out_;
  std::size_t sent_ = 0;
  bool stuck_ = false;    // The socket is full, and `out_` holds the rest of a frame.
  bool due_ = false;      // `out_` holds more than frames that can wait.
  bool drained_ = false;  // The last read emptied the socket, so the next look can be skipped.
  bool reads_always_ = false;
  unsigned empty_reads_ = 0;
};

}  // namespace rondo::detail
