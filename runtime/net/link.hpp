#pragma once
#include <rondo/runtime/base/region.hpp>
#include <rondo/runtime/net/frame.hpp>
#include <rondo/runtime/net/rma.hpp>

#include <functional>
#include <memory>
#include <vector>

namespace rondo::detail {

/// A frame that is not sent at once may share a system call with the next. It goes at the next poll
/// at the latest.
enum class Urgency : std::uint8_t {
  now,
  soon,      ///< Or when `flushed` is asked.
  sometime,  ///< It does not count for `flushed`.
  bulk,      ///< As `soon`, for part of a transfer that is too big for the caches.
};

/// An ordered, reliable stream of frames between two ranks: all that a transport has to provide.
/// No call blocks.
class Link {
 public:
  static constexpr std::uint64_t kEverything = ~std::uint64_t{0};
  /// The position of a frame that lies at a PostedReceive, and so takes none of the link's memory.
  static constexpr std::uint64_t kInPlace = kEverything - 1;

  virtual ~Link() = default;

  /// Takes the whole frame, or none of it. `payload` is not looked at afterwards.
  virtual bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) = 0;
  /// Whether the largest frame that has been refused would be taken now.
  virtual bool has_room() = 0;
  /// Sends what it can, and says whether every frame will arrive if this rank never polls again.
  virtual bool flushed() { return true; }
  /// Whether every frame will arrive even if the link is destroyed.
  virtual bool delivered() { return flushed(); }
  /// After `delivered`, for a last look at what the peer has sent. Once this has been true, no
  /// frame is under way to the peer, and `receive` misses none that has come.
  virtual bool catch_up() { return true; }

  /// Makes progress, and gives the next frame if there is one. Throws `Code::protocol` for
  /// nonsense.
  virtual bool receive(Frame& frame) = 0;
  /// A link may put the payload straight there, to save a copy. It heeds one at a time.
  virtual void expect(const PostedReceive& /*posted*/) {}
  /// After this the place is not touched. A frame that is partly there still arrives whole.
  virtual void forget(const PostedReceive& /*posted*/) noexcept {}
  /// Lets the link reuse the memory of the frames before the one at `position`.
  virtual void release(std::uint64_t position) = 0;
  /// Whether frames that are not yet released keep others from arriving.
  virtual bool crowded() const = 0;
  /// Why nothing more will arrive, completing "rank 3 ...". Asked when `receive` gave nothing.
  virtual const char* ended() const = 0;

  /// Arranges for the rank to be woken by a frame, or by room. False if there is no need to sleep.
  virtual bool prepare_sleep(bool wants_room) = 0;
  virtual void end_sleep() {}
  /// After `prepare_sleep`, with nothing to send. True if the link needs no poll and no `end_sleep`
  /// until it has called `unpark`, or is given a frame.
  virtual bool park(const std::function<void()>& /*unpark*/) { return false; }
  /// The link has been idle for a while, and should give back the memory that it can.
  virtual void trim() {}

  // Only a link on a fabric has these. Each gives null if it cannot be done just now.

  /// Writes the payload into an inbox of the peer's. The frame is sent as that is done.
  virtual std::unique_ptr<Rma> write(const FrameHeader& /*header*/, Bytes /*payload*/) {
    return {};
  }
  /// Lets the peer `read` the bytes with the ticket. The caller says when that is done.
  virtual std::unique_ptr<Rma> expose(Bytes /*bytes*/, std::vector<std::byte>& /*ticket*/) {
    return {};
  }
  virtual std::unique_ptr<Rma> read(Bytes /*ticket*/, MutableBytes /*place*/) { return {}; }

  // Only a link within a node that shares memory has these.

  /// Once the peer knows of anything that this rank does afterwards, it can `take` the memory.
  virtual void share(const std::shared_ptr<SharedMemory>& /*memory*/) {}
  /// Null if the peer has shared none with that id.
  virtual std::shared_ptr<SharedMemory> take(std::uint64_t /*id*/) { return {}; }
  /// Wakes the peer, if it sleeps, to look at its flags. A `full_fence` comes first.
  virtual void wake() {}
};

}  // namespace rondo::detail
