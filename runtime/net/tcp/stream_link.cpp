#include <rondo/runtime/net/tcp/stream_link.hpp>

namespace rondo::detail {

bool StreamLink::try_send(const FrameHeader& header, Bytes payload, Urgency urgency) {
  constexpr std::size_t kWorthCopying = 4096;
  constexpr std::size_t kWorthBatching = 32 * std::size_t{1024};
  if (stuck_ && !push()) return false;
  const std::size_t padding = round_up(payload.size(), kStreamAlignment) - payload.size();
  append(bytes_of(header));
  const bool is_big = payload.size() > (urgency == Urgency::now ? kWorthCopying : kWorthBatching);
  if (is_big) {
    // A big payload goes from where it lies. Only what the socket does not take is copied.
    const std::size_t queued = out_.size();
    const std::size_t taken = socket_->write_some(out_, payload);
    sent_ = std::min(taken, queued);
    payload = payload.subspan(taken - sent_);
  }
  append(payload);
  out_.resize(out_.size() + padding);
  due_ |= urgency != Urgency::sometime;
  if (urgency == Urgency::now || is_big || out_.size() > kWorthBatching) push();
  return true;
}

bool StreamLink::push() {
  if (sent_ < out_.size()) sent_ += socket_.write_some(Bytes(out_).subspan(sent_));
  stuck_ = sent_ < out_.size();
  if (stuck_) return false;
  out_.clear();
  sent_ = 0;
  due_ = false;
  return true;
}

bool StreamLink::receive(Frame& frame) {
  constexpr unsigned kMostEmptyReads = 512;
  if (!out_.empty()) push();
  // A link in use is read directly, which is quicker than asking epoll. One that has gone quiet is
  // left to Asio, and costs nothing until that reports it.
  while (!in_.receive(frame)) {
    if (!reads_always_ &&
        (socket_->expects(Socket::Event::readable) || std::exchange(drained_, false))) {
      return false;
    }
    // Reading over and over would fight the arriving packet for the socket's lock.
    const bool may_read = empty_reads_ == 0 || socket_->is_readable();
    const MutableBytes space = may_read ? in_.space() : MutableBytes();
    const std::size_t count = socket_->read_some(space);
    if (count == 0) {
      if (++empty_reads_ % kMostEmptyReads == 0) socket_->expect(Socket::Event::readable);
      return false;
    }
    empty_reads_ = 0;
    drained_ = count < space.size();
    in_.filled(count);
  }
  return true;
}

bool StreamLink::prepare_sleep(bool wants_room) {
  if (!out_.empty() && !push()) {
    socket_->expect(Socket::Event::writable);
  } else if (wants_room) {
    return false;
  }
  socket_->expect(Socket::Event::readable);
  return true;
}

void StreamLink::trim() {
  in_.trim();
  socket_->trim();
  if (out_.empty()) out_.shrink_to_fit();
}

}  // namespace rondo::detail
