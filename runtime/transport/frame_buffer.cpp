#include <rondo/runtime/transport/frame_buffer.hpp>

#include <algorithm>
#include <cstring>

namespace rondo::detail {

std::size_t FrameBuffer::next_frame_size() const {
  FrameHeader header;
  if (end_ - next_ < sizeof header) return sizeof header;
  std::memcpy(&header, &bytes_[next_], sizeof header);
  if (header.size > kLargestPayload) throw Error(Code::protocol, "a frame is too long");
  return round_up(sizeof header + header.size, kStreamAlignment);
}

MutableBytes FrameBuffer::space() {
  // Reading only a little past the frame at hand keeps the part that is moved to the front small,
  // and working at the front keeps the buffer in the cache.
  constexpr std::size_t kReadAhead = 20 * std::size_t{1024};
  const std::size_t frame_size = next_frame_size();
  const std::size_t partial = end_ - next_;
  if (!holding_ && next_ != 0 && (partial <= kReadAhead || next_ + frame_size > kCapacity)) {
    std::memmove(bytes_.get(), bytes_.get() + next_, partial);
    next_ = 0;
    end_ = partial;
  }
  if (crowded()) return {};
  const std::size_t limit = std::clamp(next_ + frame_size + kReadAhead, end_, kCapacity);
  return {bytes_.get() + end_, limit - end_};
}

bool FrameBuffer::receive(Frame& frame) {
  const std::size_t size = next_frame_size();
  if (end_ - next_ < size) return false;
  std::memcpy(&frame.header, &bytes_[next_], sizeof(FrameHeader));
  frame.payload = {bytes_.get() + next_ + sizeof(FrameHeader), frame.header.size};
  frame.position = next_;
  next_ += size;
  holding_ = true;
  return true;
}

}  // namespace rondo::detail
