#include <rondo/runtime/transport/frame_buffer.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace rondo::detail {

std::size_t FrameBuffer::next_frame_size() const {
  FrameHeader header;
  if (end_ - next_ < sizeof header) return sizeof header;
  std::memcpy(&header, &bytes_[next_], sizeof header);
  if (header.size > kLargestPayload) throw Error(Code::protocol, "a frame is too long");
  return round_up(sizeof header + header.size, kStreamAlignment);
}

MutableBytes FrameBuffer::landing_space() {
  const std::size_t start = next_ + sizeof(FrameHeader);
  if (landing_ == nullptr || end_ < start || end_ - start >= landing_->header.size) return {};
  if (!is_landing_) {
    if (std::memcmp(&bytes_[next_], &landing_->header, sizeof(FrameHeader)) != 0) return {};
    std::memcpy(landing_->place, &bytes_[start], end_ - start);
    is_landing_ = true;
  }
  return MutableBytes(landing_->place, landing_->header.size).subspan(end_ - start);
}

void FrameBuffer::forget(const Landing& landing) noexcept {
  if (landing_ != &landing) return;
  landing_ = nullptr;
  if (!std::exchange(is_landing_, false)) return;
  const std::size_t start = next_ + sizeof(FrameHeader);
  std::memcpy(&bytes_[start], landing.place,
              std::min<std::size_t>(end_ - start, landing.header.size));
}

MutableBytes FrameBuffer::space() {
  // Reading only a little past the frame at hand keeps the part that is moved to the front small,
  // and working at the front keeps the buffer in the cache.
  constexpr std::size_t kReadAhead = 20 * std::size_t{1024};
  const std::size_t frame_size = next_frame_size();
  const std::size_t partial = end_ - next_;
  if (!holding_ && !is_landing_ && next_ != 0 &&
      (partial <= kReadAhead || next_ + frame_size > kCapacity)) {
    std::memmove(bytes_.get(), bytes_.get() + next_, partial);
    next_ = 0;
    end_ = partial;
  }
  if (crowded()) return {};
  if (const MutableBytes place = landing_space(); !place.empty()) return place;
  const std::size_t limit = std::clamp(next_ + frame_size + kReadAhead, end_, kCapacity);
  return {bytes_.get() + end_, limit - end_};
}

bool FrameBuffer::receive(Frame& frame) {
  const std::size_t size = next_frame_size();
  if (end_ - next_ < size) return false;
  std::memcpy(&frame.header, &bytes_[next_], sizeof(FrameHeader));
  frame.payload = {bytes_.get() + next_ + sizeof(FrameHeader), frame.header.size};
  frame.position = next_;
  if (landing_ != nullptr && frame.header == landing_->header) {
    if (std::exchange(is_landing_, false))
      frame = {frame.header, {landing_->place, frame.header.size}, Link::kLanded};
    landing_ = nullptr;
  }
  next_ += size;
  holding_ = true;
  return true;
}

}  // namespace rondo::detail
