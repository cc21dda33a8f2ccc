#pragma once
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/wire/fields.hpp>

#include <array>
#include <cstring>

namespace rondo::detail {

/// Ranks whose versions differ refuse each other. Raise it with any change to a frame, to the
/// handshake or to the encoding of values.
inline constexpr std::uint32_t kProtocolVersion = 5;
inline constexpr std::size_t kLargestPayload = 256 * std::size_t{1024};
/// A link on a fabric takes longer ones, as each write there costs two messages besides.
inline constexpr std::size_t kLargestFabricPayload = 4 * kLargestPayload;

/// Who takes a frame. Each has 16 kinds of frame, which it numbers and defines by itself.
enum class Protocol : std::uint8_t { link, membership, surveys, transfers, actors, channels };
inline constexpr std::size_t kProtocols = 6;

/// Never 0, which a link may take for "no frame".
constexpr std::uint8_t frame_kind(Protocol protocol, int number) {
  return static_cast<std::uint8_t>(static_cast<int>(protocol) * 16 + number + 1);
}

/// A *message* is a plain struct with a `kKind`, whose fields take up to 20 bytes in a header.
struct FrameHeader {
  template <class Message>
  static FrameHeader of(const Message& message, std::uint64_t channel = 0) noexcept {
    FrameHeader header{.kind = Message::kKind, .channel = channel};
    with_fields(message, [at = header.fields.data()](const auto&... field) mutable {
      static_assert((sizeof field + ... + 0) <= sizeof fields);
      ((std::memcpy(at, &field, sizeof field), at += sizeof field), ...);
      static_cast<void>(at);
    });
    return header;
  }
  template <class Message>
  Message as() const noexcept {
    Message message{};
    with_fields(message, [at = fields.data()](auto&... field) mutable {
      ((std::memcpy(&field, at, sizeof field), at += sizeof field), ...);
      static_cast<void>(at);
    });
    return message;
  }
  Protocol protocol() const noexcept { return static_cast<Protocol>((kind - 1U) / 16); }
  bool operator==(const FrameHeader& other) const noexcept {
    return std::memcmp(this, &other, sizeof other) == 0;
  }

  std::uint32_t kind : 8 = 0;
  std::uint32_t size : 24 = 0;  ///< Of the payload.
  std::array<std::byte, 20> fields{};
  std::uint64_t channel = 0;  ///< What it is addressed to, such as an actor or a group.
};
static_assert(sizeof(FrameHeader) == 32);

/// A frame that has arrived. Its payload lies in the link's own memory, aligned to 16 bytes, or at
/// the place of a PostedReceive.
struct Frame {
  FrameHeader header;
  Bytes payload;
  std::uint64_t position = 0;  ///< For `Link::release`.
};

/// Where the payload of the next frame with just this header is wanted.
struct PostedReceive {
  FrameHeader header;
  std::byte* place = nullptr;
};

}  // namespace rondo::detail
