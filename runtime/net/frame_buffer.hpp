#pragma once
#include <rondo/runtime/net/link.hpp>

#include <memory>

namespace rondo::detail {

/// On a byte stream each frame is padded to a multiple of this, which keeps payloads aligned.
inline constexpr std::size_t kStreamAlignment = 16;

/// Cuts a stream of bytes into frames, which stay where they were read: here, or at a
/// PostedReceive.
class FrameBuffer {
 public:
  explicit FrameBuffer(std::size_t largest_payload = kLargestPayload) : largest_(largest_payload) {}

  /// Where the next bytes of the stream go. Empty while unreleased frames are in the way.
  MutableBytes space();
  void filled(std::size_t bytes) noexcept { end_ += bytes; }

  /// As the calls of Link with these names.
  bool receive(Frame& frame);
  void release(std::uint64_t position) noexcept { holding_ = position != Link::kEverything; }
  void expect(const PostedReceive& posted) noexcept {
    if (posted_ == nullptr) posted_ = &posted;
  }
  void forget(const PostedReceive& posted) noexcept;
  void trim() noexcept;
  bool crowded() const { return holding_ && next_ + next_frame_size() > capacity_; }

 private:
  void grow(std::size_t frame_size);

  /// A header's size if not even that has arrived.
  std::size_t next_frame_size() const;
  /// The rest of the posted receive's place, if the next frame is for it.
  MutableBytes posted_space();

  std::size_t largest_;
  // It grows with the traffic. Not zeroed, so that pages are touched only as far as frames reach.
  std::unique_ptr<std::byte[]> bytes_;  // NOLINT(modernize-avoid-c-arrays)
  std::size_t capacity_ = 0;
  std::size_t next_ = 0;
  std::size_t end_ = 0;
  bool holding_ = false;
  const PostedReceive* posted_ = nullptr;
  // The next frame's payload is going to the posted place. It keeps its room here, and `end_`
  // counts it.
  bool is_direct_ = false;
};

}  // namespace rondo::detail
