#pragma once
#include <rondo/collectives/half.hpp>
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/base/data_type.hpp>

#include <cstring>

namespace rondo::detail {

/// Elements with their type erased: all that an algorithm sees. One that was made of const elements
/// is only ever an input.
struct Buffer {
  std::byte* data = nullptr;
  std::size_t count = 0;
  std::uint32_t element_bytes = 1;
  DataType type : 8 = DataType::bytes;
  std::uint32_t definition : 24 = 0;  ///< See `definition_of`. Only a caller's own buffer has it.

  bool operator==(const Buffer&) const = default;
  std::size_t size() const noexcept { return count * element_bytes; }
  MutableBytes bytes() const noexcept { return {data, size()}; }
  /// Up to `length` elements from `first` on. Empty beyond the end.
  Buffer slice(std::size_t first, std::size_t length) const noexcept {
    if (first > count) first = count;
    return {data + first * element_bytes, length < count - first ? length : count - first,
            element_bytes, type};
  }
  /// The same bytes, as elements.
  Buffer untyped() const noexcept { return {data, size()}; }
  /// How many elements fit in `room` bytes, but at least one.
  std::size_t fitting(std::size_t room) const noexcept {
    return room < element_bytes ? 1 : room / element_bytes;
  }
};

/// The two are one and the same, or lie apart.
inline void copy_bytes(const std::byte* from, std::byte* to, std::size_t size) noexcept {
  // For long runs, the C library uses an instruction that takes AMD's Zen many times as long if the
  // target lies just past the source in its page, as it does for two vectors made in a row.
  constexpr std::size_t kShort = 2048;
  if (from == to) return;
  const auto lead = reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  for (; size > kShort && (lead - 1) % 4096 < 63; from += kShort, to += kShort, size -= kShort) {
    std::memmove(to, from, kShort);
  }
  if (size != 0) std::memcpy(to, from, size);
}
inline void copy_bytes(const Buffer& from, std::byte* to) noexcept {
  copy_bytes(from.data, to, from.size());
}
inline void copy_into(const Buffer& to, const std::byte* from) noexcept {
  copy_bytes(from, to.data, to.size());
}

}  // namespace rondo::detail
