#include <rondo/runtime/net/frame_buffer.hpp>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <utility>

namespace rondo::detail {

std::size_t FrameBuffer::next_frame_size() const {
  FrameHeader header;
  if (end_ - next_ < sizeof header) return sizeof header;
  std::memcpy(&header, &bytes_[next_], sizeof header);
  if (header.size > largest_) throw Error(Code::protocol, "a frame is too long");
  return round_up(sizeof header + header.size, kStreamAlignment);
}

MutableBytes FrameBuffer::posted_space() {
  const std::size_t start = next_ + sizeof(FrameHeader);
  if (posted_ == nullptr || end_ < start || end_ - start >= posted_->header.size) return {};
  if (!is_direct_) {
    if (std::memcmp(&bytes_[next_], &posted_->header, sizeof(FrameHeader)) != 0) return {};
    std::memcpy(posted_->place, &bytes_[start], end_ - start);
    is_direct_ = true;
  }
  return MutableBytes(posted_->place, posted_->header.size).subspan(end_ - start);
}

void FrameBuffer::forget(const PostedReceive& posted) noexcept {
  if (posted_ != &posted) return;
  posted_ = nullptr;
  if (!std::exchange(is_direct_, false)) return;
  const std::size_t start = next_ + sizeof(FrameHeader);
  std::memcpy(&bytes_[start], posted.place,
              std::min<std::size_t>(end_ - start, posted.header.size));
}

void FrameBuffer::grow(std::size_t frame_size) {
  constexpr std::size_t kEnoughForSmallFrames = 64 * std::size_t{1024};
  const bool was_filled = end_ == capacity_ && capacity_ < kEnoughForSmallFrames;
  std::size_t wanted = std::max(4 * frame_size, was_filled ? 4 * capacity_ : 0);
  // Beyond that it gets all at once, of which only what is touched takes memory.
  if (wanted > kEnoughForSmallFrames) wanted = 4 * largest_;
  if (wanted <= capacity_) return;
  capacity_ = std::bit_ceil(wanted);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  auto larger = std::make_unique_for_overwrite<std::byte[]>(capacity_);
  std::copy(bytes_.get() + next_, bytes_.get() + end_, larger.get());
  bytes_ = std::move(larger);
  end_ -= std::exchange(next_, 0);
}

void FrameBuffer::trim() noexcept {
  if (holding_ || next_ != end_) return;
  bytes_.reset();
  capacity_ = next_ = end_ = 0;
}

MutableBytes FrameBuffer::space() {
  // Reading only a little past the frame at hand keeps the part that is moved to the front small,
  // and working at the front keeps the buffer in the cache.
  constexpr std::size_t kReadAhead = 20 * std::size_t{1024};
  const std::size_t frame_size = next_frame_size();
  if (!holding_ && !is_direct_) grow(frame_size);
  const std::size_t partial = end_ - next_;
  if (!holding_ && !is_direct_ && next_ != 0 &&
      (partial <= kReadAhead || next_ + frame_size > capacity_)) {
    std::memmove(bytes_.get(), bytes_.get() + next_, partial);
    next_ = 0;
    end_ = partial;
  }
  if (crowded()) return {};
  assert(next_ <= end_ && next_ + frame_size <= capacity_);
  if (const MutableBytes place = posted_space(); !place.empty()) return place;
  const std::size_t limit = std::clamp(next_ + frame_size + kReadAhead, end_, capacity_);
  return {bytes_.get() + end_, limit - end_};
}

bool FrameBuffer::receive(Frame& frame) {
  const std::size_t size = next_frame_size();
  if (end_ - next_ < size) return false;
  std::memcpy(&frame.header, &bytes_[next_], sizeof(FrameHeader));
  frame.payload = {bytes_.get() + next_ + sizeof(FrameHeader), frame.header.size};
  frame.position = next_;
  if (posted_ != nullptr && frame.header == posted_->header) {
    if (std::exchange(is_direct_, false))
      frame = {frame.header, {posted_->place, frame.header.size}, Link::kInPlace};
    posted_ = nullptr;
  }
  next_ += size;
  holding_ = true;
  return true;
}

}  // namespace rondo::detail
