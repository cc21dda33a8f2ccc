#pragma once
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace rondo::detail {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

template <class T>
Bytes bytes_of(const T& value) noexcept {
  return std::as_bytes(std::span(&value, 1));
}
template <class T>
MutableBytes mutable_bytes_of(T& value) noexcept {
  return std::as_writable_bytes(std::span(&value, 1));
}

constexpr std::size_t round_up(std::size_t value, std::size_t step) noexcept {
  return (value + step - 1) / step * step;
}

}  // namespace rondo::detail
