#include <rondo/runtime/net/frame_buffer.hpp>

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace rondo::test {
namespace {

using namespace detail;

/// Frames of few kinds and sizes, so that neighbours often have the same header.
struct Traffic {
  explicit Traffic(std::mt19937_64& random) {
    constexpr std::array<std::uint32_t, 5> kSizes{0, 5, 30'001, 100'000, kLargestPayload};
    for (int i = 0; i < 30; ++i) {
      headers.push_back({.kind = frame_kind(Protocol::channels, 0),
                         .size = kSizes[random() % kSizes.size()] & 0xffffffU,
                         .channel = random() % 2});
      const Bytes header = bytes_of(headers.back());
      stream.insert(stream.end(), header.begin(), header.end());
      starts.push_back(stream.size());
      stream.resize(stream.size() + round_up(headers.back().size, kStreamAlignment));
      for (std::size_t at = starts.back(); at < stream.size(); at += sizeof(std::uint64_t)) {
        const std::uint64_t word = random();
        std::memcpy(&stream[at], &word, sizeof word);
      }
    }
  }

  bool is_frame(std::size_t index, const Frame& frame) const {
    return frame.header == headers[index] && frame.payload.size() == frame.header.size &&
           std::memcmp(frame.payload.data(), stream.data() + starts[index], frame.header.size) == 0;
  }

  std::vector<FrameHeader> headers;
  std::vector<std::size_t> starts;
  std::vector<std::byte> stream;
};

/// A landing whose place is spoilt and freed with it.
struct Wish {
  Wish(FrameBuffer& buffer, const FrameHeader& header)
      : buffer(buffer), place(header.size), landing{header, place.data()} {
    buffer.expect(landing);
  }
  ~Wish() {
    buffer.forget(landing);
    std::ranges::fill(place, std::byte{0});
  }

  FrameBuffer& buffer;
  std::vector<std::byte> place;
  PostedReceive landing;
  bool is_met = false;
};

TEST_CASE("frames arrive whole however they are cut, held, and wished elsewhere or back") {
  int landed = 0;
  int taken_back = 0;
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    const Traffic traffic(random);
    FrameBuffer buffer;
    std::array<std::optional<Wish>, 2> wishes;
    std::vector<std::pair<std::size_t, Frame>> held;
    Bytes rest = traffic.stream;

    for (std::size_t next = 0; next < traffic.headers.size();) {
      if (std::optional<Wish>& wish = wishes[random() % 2]; random() % 4 == 0) {
        const bool has_begun =
            wish && !wish->is_met && !wish->place.empty() && wish->place[0] != std::byte{0};
        taken_back += has_begun ? 1 : 0;
        wish.emplace(buffer, traffic.headers[std::min<std::size_t>(next + random() % 2, 29)]);
      }
      if (buffer.crowded() || random() % 16 == 0) {
        for (const auto& [index, frame] : held) REQUIRE(traffic.is_frame(index, frame));
        held.clear();
        buffer.release(Link::kEverything);
      }
      if (Frame frame; buffer.receive(frame)) {
        REQUIRE(traffic.is_frame(next, frame));
        bool is_at_a_wish = false;
        for (std::optional<Wish>& wish : wishes) {
          if (!wish || wish->landing.header != frame.header) continue;
          // Only the first such frame may go there.
          is_at_a_wish |= !wish->is_met && frame.payload.data() == wish->place.data();
          wish->is_met = true;
        }
        REQUIRE(is_at_a_wish == (frame.position == Link::kInPlace));
        landed += is_at_a_wish ? 1 : 0;
        if (!is_at_a_wish) held.emplace_back(next, frame);
        ++next;
        continue;
      }
      const MutableBytes space = buffer.space();
      const std::size_t most = random() % 3 == 0 ? 20 : 100'000;
      const std::size_t count = std::min({space.size(), rest.size(), 1 + random() % most});
      REQUIRE(count > 0);
      std::memcpy(space.data(), rest.data(), count);
      buffer.filled(count);
      rest = rest.subspan(count);
    }
  }
  CHECK(landed > 20);
  CHECK(taken_back > 20);
}

}  // namespace
}  // namespace rondo::test
