#include <rondo/runtime/transport/frame_buffer.hpp>
#include <rondo/runtime/transport/tcp_link.hpp>

#include <vector>

namespace rondo::detail {
namespace {

class TcpLink final : public Link {
 public:
  explicit TcpLink(Socket socket) : socket_(std::move(socket)) {}

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override {
    if (stuck_ && !push()) return false;
    const std::size_t padding = round_up(payload.size(), kStreamAlignment) - payload.size();
    append(bytes_of(header));
    const bool is_big = payload.size() > (urgency == Urgency::now ? kWorthCopying : kWorthBatching);
    if (is_big) {
      // A big payload goes from where it lies. Only what the socket does not take is copied.
      const std::size_t queued = out_.size();
      const std::size_t taken = socket_.write_some(out_, payload);
      sent_ = std::min(taken, queued);
      payload = payload.subspan(taken - sent_);
    }
    append(payload);
    out_.resize(out_.size() + padding);
    due_ |= urgency != Urgency::sometime;
    if (urgency == Urgency::now || is_big || out_.size() > kWorthBatching) push();
    return true;
  }

  bool has_room() override { return !stuck_; }
  bool flushed() override { return (!due_ && !stuck_) || push(); }
  bool delivered() override { return push() && socket_.acknowledged(); }
  bool catch_up() override { return reads_always_ = true; }

  bool receive(Frame& frame) override {
    if (!out_.empty()) push();
    // A link in use is read directly, which is quicker than asking epoll. One that has gone quiet
    // is left to Asio, and costs nothing until that reports it.
    while (!in_.receive(frame)) {
      if (!reads_always_ &&
          (socket_.expects(Socket::Event::readable) || std::exchange(drained_, false)))
        return false;
      const MutableBytes space = in_.space();
      // Reading over and over would fight the arriving packet for the socket's lock.
      const bool may_read = !space.empty() && (empty_reads_ == 0 || socket_.is_readable());
      const std::size_t count = may_read ? socket_.read_some(space) : 0;
      if (count == 0) {
        if (++empty_reads_ % kPatience == 0) socket_.expect(Socket::Event::readable);
        return false;
      }
      empty_reads_ = 0;
      drained_ = count < space.size();
      in_.filled(count);
    }
    return true;
  }

  void expect(const Landing& landing) override { in_.expect(landing); }
  void forget(const Landing& landing) noexcept override { in_.forget(landing); }
  void release(std::uint64_t position) override { in_.release(position); }
  bool crowded() const override { return in_.crowded(); }

  const char* ended() const override {
    return socket_.ended() ? "died: its connection ended without a goodbye" : nullptr;
  }

  bool prepare_sleep(bool wants_room) override {
    if (!push()) {
      socket_.expect(Socket::Event::writable);
    } else if (wants_room) {
      return false;
    }
    socket_.expect(Socket::Event::readable);
    return true;
  }

 private:
  static constexpr std::size_t kWorthCopying = 4096;
  static constexpr std::size_t kWorthBatching = 32 * std::size_t{1024};
  static constexpr unsigned kPatience = 512;

  void append(Bytes bytes) { out_.insert(out_.end(), bytes.begin(), bytes.end()); }

  /// True if nothing is left to send.
  bool push() {
    if (sent_ < out_.size()) sent_ += socket_.write_some(Bytes(out_).subspan(sent_));
    stuck_ = sent_ < out_.size();
    if (stuck_) return false;
    out_.clear();
    sent_ = 0;
    due_ = false;
    return true;
  }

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

}  // namespace

std::unique_ptr<Link> make_tcp_link(Socket socket) {
  return std::make_unique<TcpLink>(std::move(socket));
}

}  // namespace rondo::detail
