#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace rondo {

struct Float16;
struct BFloat16;

/// What a buffer's elements are. The numbers travel between ranks, so they never change.
enum class DataType : std::uint8_t {
  bytes,  ///< Any other type. It can be moved, and reduced only by a function of the user's.
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  float16,
  bfloat16,
  boolean,
};

/// The values are NumPy's letters, but for `bfloat`, which it lacks.
enum class ElementKind : char {
  boolean = 'b',
  integer = 'i',
  unsigned_integer = 'u',
  floating = 'f',
  bfloat = 'E',
  complex = 'c',
  text = 'U',    ///< UTF-32, padded with zeros.
  opaque = 'V',  ///< What has no other name.
};

namespace detail {

struct ElementType {
  const char* name;
  ElementKind kind;
  std::uint8_t bytes;
};

/// In the order of `DataType`.
inline constexpr std::array<ElementType, 14> kElementTypes{{
    {"bytes", ElementKind::opaque, 1},
    {"int8", ElementKind::integer, 1},
    {"uint8", ElementKind::unsigned_integer, 1},
    {"int16", ElementKind::integer, 2},
    {"uint16", ElementKind::unsigned_integer, 2},
    {"int32", ElementKind::integer, 4},
    {"uint32", ElementKind::unsigned_integer, 4},
    {"int64", ElementKind::integer, 8},
    {"uint64", ElementKind::unsigned_integer, 8},
    {"float32", ElementKind::floating, 4},
    {"float64", ElementKind::floating, 8},
    {"float16", ElementKind::floating, 2},
    {"bfloat16", ElementKind::bfloat, 2},
    {"bool", ElementKind::boolean, 1},
}};

/// `DataType::bytes` if there is no such type.
constexpr DataType data_type_of(ElementKind kind, std::size_t bytes) {
  for (std::size_t i = 0; i < kElementTypes.size(); ++i) {
    if (kElementTypes[i].kind == kind && kElementTypes[i].bytes == bytes) return DataType(i);
  }
  return DataType::bytes;
}

template <class T>
constexpr ElementKind kind_of() {
  if (std::is_same_v<T, bool>) return ElementKind::boolean;
  if (std::is_same_v<T, BFloat16>) return ElementKind::bfloat;
  if (std::is_same_v<T, Float16> || std::is_floating_point_v<T>) return ElementKind::floating;
  if (!std::is_integral_v<T>) return ElementKind::opaque;
  return std::is_signed_v<T> ? ElementKind::integer : ElementKind::unsigned_integer;
}

template <class T>
consteval DataType data_type_of() {
  return data_type_of(kind_of<T>(), sizeof(T));
}

}  // namespace detail

/// The bytes that one element takes.
constexpr std::size_t size_of(DataType type) {
  return detail::kElementTypes.at(static_cast<std::size_t>(type)).bytes;
}

/// Such as "float32".
constexpr const char* to_string(DataType type) noexcept {
  const auto index = static_cast<std::size_t>(type);  // It may be another rank's, and so anything.
  return index < detail::kElementTypes.size() ? detail::kElementTypes[index].name : "unknown";
}

}  // namespace rondo
