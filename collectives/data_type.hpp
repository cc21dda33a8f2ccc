#pragma once
#include <rondo/collectives/half.hpp>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace rondo {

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

/// The bytes that one element takes.
constexpr std::size_t size_of(DataType type) {
  constexpr std::array<std::uint8_t, 14> kSizes{1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 2, 2, 1};
  return kSizes.at(static_cast<std::size_t>(type));
}

/// Such as "float32".
const char* to_string(DataType type) noexcept;

namespace detail {

template <class T>
constexpr DataType data_type_of() {
  if constexpr (std::same_as<T, float>) {
    return DataType::float32;
  } else if constexpr (std::same_as<T, double>) {
    return DataType::float64;
  } else if constexpr (std::same_as<T, Float16>) {
    return DataType::float16;
  } else if constexpr (std::same_as<T, BFloat16>) {
    return DataType::bfloat16;
  } else if constexpr (std::same_as<T, bool>) {
    return DataType::boolean;
  } else if constexpr (std::integral<T> && sizeof(T) <= 8) {
    const int pair = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    return static_cast<DataType>(1 + 2 * pair + (std::is_signed_v<T> ? 0 : 1));
  } else {
    return DataType::bytes;
  }
}

}  // namespace detail
}  // namespace rondo
