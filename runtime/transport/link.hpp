#pragma once
#include <rondo/runtime/detail/bytes.hpp>
#include <rondo/runtime/error.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/transport/region.hpp>

#include <cstdint>
#include <memory>
#include <span>

namespace rondo::detail {

/// Ranks whose versions differ refuse each other. Raise it with any change to a frame, to the
/// handshake or to the encoding of values.
inline constexpr std::uint32_t kProtocolVersion = 2;

inline constexpr std::size_t kLargestPayload = 256 * std::size_t{1024};

enum class FrameKind : std::uint8_t {
  none = 0,
  padding = 1,  ///< Known only to the link that made it.
  goodbye = 2,  ///< The sender's last frame. Carries its failure, if it had one.

  // Between actors. `channel` is an actor's id.
  message = 8,
  answer = 9,
  failed_answer = 10,
  mailbox_credit = 11,
  actor_gone = 12,
  unknown_message = 13,
  slot_moved = 14,
  long_value = 15,
  piece = 16,

  // Within a group. `channel` is a `Channel`, which holds the membership's epoch.
  chunk = 32,
  inbox_credit = 33,
  call = 34,
  revoke = 35,
  roll_call = 36,
  present = 37,
  letter = 40,
  letter_credit = 41,
  offer = 42,
  pull = 43,
  letter_piece = 44,
  report = 48,
  proposal = 49,
  acceptance = 50,
  outcome = 51,
};
inline constexpr FrameKind kFirstGroupKind = FrameKind::chunk;

/// What `detail`, `a` and `b` mean depends on the kind.
struct FrameHeader {
  FrameKind kind : 8 = FrameKind::none;
  std::uint32_t size : 24 = 0;  ///< Of the payload.
  std::uint32_t detail = 0;
  std::uint64_t channel = 0;
  std::uint64_t a = 0;
  std::uint64_t b = 0;

  bool operator==(const FrameHeader&) const = default;
};
static_assert(sizeof(FrameHeader) == 32);

/// Where the payload of the next frame with just this header is wanted.
struct Landing {
  FrameHeader header;
  std::byte* place = nullptr;
};

/// A frame that has arrived. Its payload lies in the link's own memory, aligned to 16 bytes, or at
/// the place of a Landing.
struct Frame {
  FrameHeader header;
  Bytes payload;
  std::uint64_t position = 0;  ///< For `Link::release`.
};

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
  /// The position of a frame that lies at a Landing, and so takes none of the link's memory.
  static constexpr std::uint64_t kLanded = kEverything - 1;

  virtual ~Link() = default;

  /// Takes the whole frame, or none of it. `payload` is not looked at afterwards.
  virtual bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) = 0;
  /// Whether a frame of any size would be taken.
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
  virtual void expect(const Landing& /*landing*/) {}
  /// After this the place is not touched. A frame that is partly there still arrives whole.
  virtual void forget(const Landing& /*landing*/) noexcept {}
  /// Lets the link reuse the memory of the frames before the one at `position`.
  virtual void release(std::uint64_t position) = 0;
  /// Whether frames that are not yet released keep others from arriving.
  virtual bool crowded() const = 0;
  /// Why nothing more will arrive, completing "rank 3 ...". Asked when `receive` gave nothing.
  virtual const char* ended() const = 0;

  /// Arranges for the rank to be woken by a frame, or by room. False if there is no need to sleep.
  virtual bool prepare_sleep(bool wants_room) = 0;
  virtual void end_sleep() {}

  // Only a link within a node that shares memory has these.

  /// Once the peer knows of anything that this rank does afterwards, it can `take` the region.
  virtual void share(const std::shared_ptr<Region>& /*region*/) {}
  /// Null if the peer has shared none with that id.
  virtual std::shared_ptr<Region> take(std::uint64_t /*id*/, Region::Access /*access*/) {
    return {};
  }
  /// Wakes the peer, if it sleeps, to look at its flags. A `full_fence` comes first.
  virtual void ring() {}
};

/// Makes links. It reports to the Router, through `link_up` and `peer_ended`.
class Network {
 public:
  virtual ~Network() = default;

  /// Starts to open a link. Either side may, and both may at once.
  virtual void dial(int peer) = 0;
  /// Makes sure that this rank hears of it if one of `peers` dies.
  virtual void watch(std::span<const int> peers) = 0;
  /// Tells the ranks that have no link to this one how it ended, and accepts no more links.
  virtual Task<> bid_farewell() = 0;
  /// The same for one whose link does not take its goodbye.
  virtual Task<> send_farewell(int /*peer*/) { co_return; }
  /// Takes such a farewell, if it has come.
  virtual void collect_farewell(int /*peer*/) {}
  /// A link ended before its first frame. The peer may never have had it, and so may have sent its
  /// farewell another way. If it has not, this reports `loss`.
  virtual void confirm_loss(int peer, const Error& loss) = 0;
  /// One that its links can share.
  virtual std::shared_ptr<Region> make_region(std::size_t bytes) { return Region::create(bytes); }
};

}  // namespace rondo::detail
