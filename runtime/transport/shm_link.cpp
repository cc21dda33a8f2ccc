#include <rondo/runtime/transport/shm_link.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <vector>

namespace rondo::detail {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kRingBytes = std::size_t{1} << 20U;
/// The reader reports its position in steps of this, as each report costs a fence.
constexpr std::size_t kReportStep = kRingBytes / 16;
constexpr std::size_t kLargestFrame = round_up(sizeof(FrameHeader) + kLargestPayload, kLine);
/// A frame is never split, so the largest may need almost as much again in padding.
constexpr std::size_t kRoomForAny = 2 * kLargestFrame + kLine;
static_assert(kRoomForAny + 2 * kReportStep < kRingBytes);

enum WakeFor : std::uint8_t { kFrames = 1, kRoom = 2 };

/// What one rank reads. Frames start on cache lines, and a header's first word is its "ready" flag,
/// so a small frame costs the reader one cache miss. The word after the last frame is always zero.
struct Inbound {
  alignas(128) std::atomic<std::uint64_t> released;
  alignas(128) std::atomic<std::uint32_t> wake_for;
  alignas(4096) std::array<std::byte, kRingBytes> ring;

  std::byte* at(std::uint64_t position) { return &ring[position % kRingBytes]; }
  std::atomic_ref<std::uint32_t> flag(std::uint64_t position) {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(at(position)));
  }
};
using Memory = std::array<Inbound, 2>;

class ShmLink final : public Link {
 public:
  ShmLink(Socket socket, std::shared_ptr<Region> region, std::size_t side)
      : socket_(std::move(socket)), region_(std::move(region)) {
    Memory& memory = *reinterpret_cast<Memory*>(region_->bytes().data());
    in_ = &memory[side];
    out_ = &memory[1 - side];
  }

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override {
    const std::size_t size = round_up(sizeof header + payload.size(), kLine);
    const std::size_t to_end = kRingBytes - written_ % kRingBytes;
    const std::size_t padding = size > to_end ? to_end : 0;
    if (!fits(padding + size + kLine)) return false;
    if (padding != 0) publish({.kind = FrameKind::padding}, padding);
    std::byte* place = out_->at(written_) + sizeof header;
    if (urgency == Urgency::bulk) {
      // Between cores that share no cache, taking lines back from the reader would cost more.
      copy_past_caches(payload, place);
    } else if (!payload.empty()) {
      std::memcpy(place, payload.data(), payload.size());
    }
    publish(header, size);
    full_fence();
    wake_peer(kFrames);
    return true;
  }

  bool has_room() override { return fits(kRoomForAny); }

  bool receive(Frame& frame) override {
    // The socket comes first: all that a dead peer wrote is in the ring by the time that it says
    // so.
    if (!socket_.expects(Socket::Event::readable)) [[unlikely]] {
      drain_doorbell();
    }
    for (;;) {
      const std::uint32_t first_word = in_->flag(read_).load(std::memory_order_acquire);
      if (first_word == 0) return false;
      const std::byte* start = in_->at(read_);
      std::memcpy(&frame.header, start, sizeof(FrameHeader));
      const std::size_t to_end = kRingBytes - read_ % kRingBytes;
      const std::size_t size = round_up(sizeof(FrameHeader) + frame.header.size, kLine);
      if (size > kLargestFrame || size > to_end) {
        throw Error(Code::protocol, "a frame in shared memory is too long");
      }
      if (frame.header.kind == FrameKind::padding && read_ % kRingBytes != 0) {
        read_ += to_end;
        continue;
      }
      frame.payload = {start + sizeof(FrameHeader), frame.header.size};
      frame.position = read_;
      read_ += size;
      return true;
    }
  }

  void release(std::uint64_t position) override {
    if (position == kEverything) position = read_;
    if (position - reported_ < kReportStep) return;
    reported_ = position;
    in_->released.store(position, std::memory_order_release);
    full_fence();
    wake_peer(kRoom);
  }

  bool crowded() const override { return read_ - reported_ + kRoomForAny > kRingBytes; }

  const char* ended() const override {
    return socket_.ended() ? "died: its process ended without saying goodbye" : nullptr;
  }

  bool prepare_sleep(bool wants_room) override {
    in_->wake_for.store(wants_room ? kFrames | kRoom : kFrames, std::memory_order_relaxed);
    full_fence();
    return in_->flag(read_).load(std::memory_order_relaxed) == 0 && !(wants_room && has_room()) &&
           socket_.expects(Socket::Event::readable);
  }

  void end_sleep() override { in_->wake_for.store(0, std::memory_order_relaxed); }

  void share(const std::shared_ptr<Region>& region) override {
    try {
      socket_.send_descriptor(region->file());
    } catch (const Error& error) {
      if (error.code() != Code::rank_lost) throw;  // The reading side reports that, with a name.
    }
  }

  std::shared_ptr<Region> take(std::uint64_t id, Region::Access access) override {
    drain_doorbell();
    const auto file = std::ranges::find(passed_, id, &Region::id_of);
    if (file == passed_.end()) return nullptr;
    std::shared_ptr<Region> region = Region::open(*file, access);
    passed_.erase(file);
    return region;
  }

  void ring() override { wake_peer(kFrames); }

 private:
  bool fits(std::size_t bytes) {
    if (written_ + bytes <= freed_ + kRingBytes) return true;
    freed_ = out_->released.load(std::memory_order_acquire);
    return written_ + bytes <= freed_ + kRingBytes;
  }

  void publish(const FrameHeader& header, std::size_t size) {
    std::uint32_t first_word = 0;
    std::memcpy(&first_word, &header, sizeof first_word);
    out_->flag(written_ + size).store(0, std::memory_order_relaxed);
    const Bytes rest = bytes_of(header).subspan(sizeof first_word);
    std::memcpy(out_->at(written_) + sizeof first_word, rest.data(), rest.size());
    out_->flag(written_).store(first_word, std::memory_order_release);
    written_ += size;
  }

  /// With a fence before this and one in `prepare_sleep`, either the sleeper sees the news or this
  /// sees the sleeper.
  void wake_peer(WakeFor news) {
    if ((out_->wake_for.load(std::memory_order_relaxed) & news) == 0) return;
    if (out_->wake_for.exchange(0, std::memory_order_relaxed) != 0) {
      socket_.write_some(bytes_of(news));
    }
  }

  void drain_doorbell() {
    while (socket_.read_byte(passed_)) {
    }
    if (!socket_.ended()) socket_.expect(Socket::Event::readable);
  }

  Socket socket_;
  std::shared_ptr<Region> region_;
  std::vector<Descriptor> passed_;  // Regions that the peer has shared, and nobody has taken yet.
  Inbound* in_;
  Inbound* out_;
  std::uint64_t written_ = 0;
  std::uint64_t freed_ = 0;  // The peer's last known `released`.
  std::uint64_t read_ = 0;
  std::uint64_t reported_ = 0;
};

}  // namespace

std::unique_ptr<Link> offer_shm_link(Socket socket) {
  std::shared_ptr<Region> region = Region::create(sizeof(Memory));
  socket.send_descriptor(region->file());
  region->close_file();
  return std::make_unique<ShmLink>(std::move(socket), std::move(region), 0);
}

Task<std::unique_ptr<Link>> take_shm_link(Socket socket) {
  const Descriptor memory = co_await socket.receive_descriptor();
  std::shared_ptr<Region> region = Region::open(memory, Region::Access::write);
  if (region->bytes().size() != sizeof(Memory)) {
    throw Error(Code::protocol, "the shared memory that was offered has the wrong size");
  }
  co_return std::make_unique<ShmLink>(std::move(socket), std::move(region), 1);
}

}  // namespace rondo::detail
