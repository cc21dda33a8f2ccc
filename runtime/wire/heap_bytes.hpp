#pragma once
#include <rondo/runtime/wire/codec.hpp>

namespace rondo::detail {

/// About how much memory a value holds beside itself, found in constant time: a container's first
/// element stands for all. What has no wire form counts as nothing.
template <class T>
std::size_t heap_bytes([[maybe_unused]] const T& value, [[maybe_unused]] int depth = 8) noexcept {
  if constexpr (!std::is_trivially_copyable_v<T> && requires { Codec<T>::kKind; }) {
    if (depth == 0) return 0;
    const auto sum = [depth](const auto&... part) {
      static_cast<void>(depth);
      return (std::size_t{0} + ... + heap_bytes(part, depth - 1));
    };
    constexpr char kKind = Codec<T>::kKind;
    if constexpr (kKind == 'l' || kKind == 'm' || kKind == 'a') {
      const std::size_t count = std::size(value);
      return count == 0 ? 0 : count * (sizeof(*std::begin(value)) + sum(*std::begin(value)));
    } else if constexpr (kKind == 's') {
      return with_fields(value, sum);
    } else if constexpr (kKind == 't') {
      return std::apply(sum, value);
    } else if constexpr (kKind == 'o') {
      return value ? sizeof(*value) + sum(*value) : 0;
    } else if constexpr (kKind == 'v') {
      return value.valueless_by_exception() ? 0 : std::visit(sum, value);
    }
  }
  return 0;
}

}  // namespace rondo::detail
