#pragma once
#include <rondo/partition/graph/array.hpp>

namespace rondo::graph::detail {

using ByteVector = std::vector<std::byte>;
using ByteView = std::span<const std::byte>;
using Numbers = std::vector<std::int64_t>;

/// What one row of an array holds. The default is one id.
struct RowFormat {
  DType type;
  /// The dimensions after the first.
  Shape inner;

  /// Throws `Code::invalid_argument` if no file or memory could hold that many rows.
  std::uint64_t bytes(std::int64_t rows = 1) const;
  Shape shape(std::int64_t rows) const;
  /// Such as "3 x <f4".
  std::string words() const;
  bool operator==(const RowFormat&) const = default;
};

RowFormat format_of(const Array& array);

/// An array whose bytes are unset, and take no memory, until they are written.
Array allocate(const RowFormat& format, std::int64_t rows);

/// The start of some bytes of such an array, which are about to be written.
std::byte* claim(const Array& array, std::uint64_t offset, std::size_t size);

/// The elements of an array that `allocate` or an `Output` gave.
template <class T = std::byte>
std::span<T> writable(const Array& array) {
  const ByteView bytes = array.bytes();
  return {reinterpret_cast<T*>(const_cast<std::byte*>(bytes.data())), bytes.size() / sizeof(T)};
}

template <class T>
std::span<const T> elements(ByteView bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Makes `buffer` at least this long, and gives its start. It never shrinks, so it is seldom
/// zeroed.
template <class T = std::byte>
std::span<T> room_in(ByteVector& buffer, std::size_t count) {
  if (buffer.size() < count * sizeof(T)) buffer.resize(count * sizeof(T));
  return {reinterpret_cast<T*>(buffer.data()), count};
}

/// A few characters that differ for different bytes, by which ranks compare what is long.
std::string fingerprint(ByteView bytes);

}  // namespace rondo::graph::detail
