#include <rondo/runtime/net/shm/shm_link.hpp>
#include <rondo/runtime/net/system_socket.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cassert>
#include <cstring>
#include <vector>

namespace rondo::detail {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kRingBytes = std::size_t{1} << 20U;
constexpr std::size_t kLargestFrame = round_up(sizeof(FrameHeader) + kLargestPayload, kLine);

/// Its flag has the reader go on at the start of the ring, as a frame is never split.
struct RingPadding {
  static constexpr auto kKind = frame_kind(Protocol::link, 0);
};

/// How much of a ring small frames use. The rest is not touched, and so takes no memory.
std::size_t span_for(int ranks) {
  constexpr std::size_t kForAllPeers = 2 * kRingBytes;
  return std::clamp(std::bit_floor(kForAllPeers / std::max(1, ranks - 1)), kRingBytes / 64,
                    kRingBytes);
}

enum WakeFor : std::uint8_t { kFrames = 1, kRoom = 2 };

/// What one rank reads. Frames start on cache lines, and a header's first word is its "ready" flag,
/// so a small frame costs the reader one cache miss. The word after the last frame is always zero.
struct Inbound {
  alignas(128) std::atomic<std::uint64_t> released;
  alignas(128) std::atomic<std::uint32_t> wake_for;
  alignas(128) std::atomic<bool> is_full;  ///< The writer has been refused.
  alignas(4096) std::array<std::byte, kRingBytes> ring;

  std::byte* at(std::uint64_t position) { return &ring[position % kRingBytes]; }
  std::atomic_ref<std::uint32_t> flag(std::uint64_t position) {
    return std::atomic_ref(*reinterpret_cast<std::uint32_t*>(at(position)));
  }
};
using Memory = std::array<Inbound, 2>;

class ShmLink final : public Link {
 public:
  ShmLink(Socket socket, std::shared_ptr<Region> region, std::size_t side, int ranks)
      : socket_(std::move(socket)),
        region_(std::move(region)),
        span_(span_for(ranks)),
        reach_(span_) {
    Memory& memory = *reinterpret_cast<Memory*>(region_->bytes().data());
    in_ = &memory[side];
    out_ = &memory[1 - side];
  }

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override {
    const std::size_t size = round_up(sizeof header + payload.size(), kLine);
    // With room for four, one always fits once the reader has caught up.
    reach_ = std::max(reach_, std::min(4 * size, kRingBytes));
    if (!fits(size)) [[unlikely]] {
      return refuse(size);
    }
    if (is_full_) [[unlikely]] {
      out_->is_full.store(is_full_ = false, std::memory_order_relaxed);
    }
    if (const std::size_t padding = padding_for(size)) {
      publish(FrameHeader::of(RingPadding()), padding);
    }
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

  bool has_room() override {
    if (refused_ != 0 && fits(refused_)) refused_ = 0;
    return refused_ == 0;
  }

  bool receive(Frame& frame) override {
    // The socket comes first: all that a dead peer wrote is in the ring by the time that it says
    // so.
    if (!socket_->expects(Socket::Event::readable)) [[unlikely]] {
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
      if (frame.header.kind == RingPadding::kKind && read_ % kRingBytes != 0) {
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
    assert(reported_ <= position && position <= read_);
    if (position - reported_ < span_ / 16) return;  // Each report costs a fence.
    reported_ = position;
    in_->released.store(position, std::memory_order_release);
    full_fence();
    wake_peer(kRoom);
  }

  bool crowded() const override { return in_->is_full.load(std::memory_order_relaxed); }

  const char* ended() const override {
    return socket_->ended ? "died: its process ended without saying goodbye" : nullptr;
  }

  bool prepare_sleep(bool wants_room) override {
    in_->wake_for.store(wants_room ? kFrames | kRoom : kFrames, std::memory_order_relaxed);
    full_fence();
    return in_->flag(read_).load(std::memory_order_relaxed) == 0 && !(wants_room && has_room()) &&
           socket_->expects(Socket::Event::readable);
  }

  void end_sleep() override { in_->wake_for.store(0, std::memory_order_relaxed); }

  void trim() override {
    freed_ = out_->released.load(std::memory_order_acquire);
    if (freed_ / kRingBytes != written_ / kRingBytes) return;
    const std::size_t start = out_->ring.data() - region_->bytes().data();
    region_->discard(start, start + freed_ % kRingBytes);
    region_->discard(start + written_ % kRingBytes + kLine, start + kRingBytes);
    if (refused_ == 0) reach_ = span_;
  }

  void share(const std::shared_ptr<SharedMemory>& memory) override {
    send_descriptor(socket_, memory->file());
  }

  std::shared_ptr<SharedMemory> take(std::uint64_t id) override {
    drain_doorbell();
    const auto found = std::ranges::find(passed_, id, &SharedMemory::id);
    if (found == passed_.end()) return nullptr;
    std::shared_ptr<SharedMemory> memory = std::move(*found);
    passed_.erase(found);
    return memory;
  }

  void wake() override { wake_peer(kFrames); }

 private:
  std::size_t padding_for(std::size_t size) const {
    const std::size_t offset = written_ % kRingBytes;
    return offset + size > reach_ ? kRingBytes - offset : 0;
  }

  bool refuse(std::size_t size) {
    refused_ = std::max(refused_, size);
    if (std::exchange(is_full_, true)) return false;
    out_->is_full.store(true, std::memory_order_relaxed);
    full_fence();
    wake_peer(kFrames);  // It may be holding the frames that are in the way.
    return false;
  }

  bool fits(std::size_t size) {
    assert(freed_ <= written_ && written_ - freed_ < kRingBytes);
    const std::size_t bytes = padding_for(size) + size + kLine;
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
    std::vector<Descriptor> files;
    while (read_byte(socket_, files)) {
    }
    for (Descriptor& file : files)
      passed_.push_back(std::make_shared<SharedMemory>(std::move(file)));
    if (!socket_->ended) socket_->expect(Socket::Event::readable);
  }

  Socket socket_;
  std::shared_ptr<Region> region_;
  std::vector<std::shared_ptr<SharedMemory>> passed_;  // By the peer, and not yet taken.
  std::size_t span_;
  std::size_t reach_;  // Where the writer turns round: further, once frames have been large.
  std::size_t refused_ = 0;
  bool is_full_ = false;
  Inbound* in_;
  Inbound* out_;
  std::uint64_t written_ = 0;
  std::uint64_t freed_ = 0;  // The peer's last known `released`.
  std::uint64_t read_ = 0;
  std::uint64_t reported_ = 0;
};

}  // namespace

std::unique_ptr<Link> offer_shm_link(Socket socket, int ranks) {
  const std::shared_ptr<SharedMemory> memory = SharedMemory::create(sizeof(Memory));
  std::shared_ptr<Region> region = memory->map(0, sizeof(Memory), Region::Access::write);
  send_descriptor(socket, memory->file());
  return std::make_unique<ShmLink>(std::move(socket), std::move(region), 0, ranks);
}

Task<std::unique_ptr<Link>> take_shm_link(Socket socket, int ranks) {
  const SharedMemory memory(co_await receive_descriptor(socket));
  co_return std::make_unique<ShmLink>(
      std::move(socket), memory.map(0, sizeof(Memory), Region::Access::write), 1, ranks);
}

}  // namespace rondo::detail
