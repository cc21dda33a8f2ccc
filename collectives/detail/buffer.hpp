#pragma once
#include <rondo/collectives/reduction.hpp>
#include <rondo/runtime/detail/bytes.hpp>

#include <optional>
#include <ranges>

// What the typed calls of a Communicator become, and all that the algorithms see.

namespace rondo::detail {

/// An element must fit in a chunk.
inline constexpr std::size_t kLargestElement = 16 * std::size_t{1024};

template <class R>
concept Elements =
    std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    std::ranges::borrowed_range<R> && std::is_trivially_copyable_v<std::ranges::range_value_t<R>>;
template <class R>
concept MutableElements =
    Elements<R> && !std::is_const_v<std::remove_reference_t<std::ranges::range_reference_t<R>>>;

struct Buffer {
  std::byte* data = nullptr;
  std::size_t count = 0;
  std::uint32_t element_bytes = 1;
  ElementType type = ElementType::other;

  MutableBytes bytes() const noexcept { return {data, count * element_bytes}; }
  /// Up to `length` elements from `first` on. Empty beyond the end.
  Buffer slice(std::size_t first, std::size_t length) const noexcept {
    if (first > count) first = count;
    return {data + first * element_bytes, length < count - first ? length : count - first,
            element_bytes, type};
  }
};

/// The algorithms do not write to a buffer that was made of const elements.
template <Elements R>
Buffer buffer_of(R&& range) noexcept {
  using T = std::ranges::range_value_t<R>;
  return {reinterpret_cast<std::byte*>(const_cast<T*>(std::ranges::data(range))),
          std::ranges::size(range), sizeof(T), element_type<T>()};
}

struct Reducer {
  Kernel kernel = nullptr;
  void* user = nullptr;
  std::optional<Reduction> built_in;

  void fold(const Buffer& into, Bytes from) const {
    kernel(into.data, from.data(), into.count, user);
  }
};

template <class T, class Combine>
Reducer reducer_of(Combine& combine) {
  if constexpr (std::same_as<Combine, Reduction>) {
    static_assert(element_type<T>() != ElementType::other,
                  "rondo: this type has no built-in reductions; pass a function of two values");
    return {kernel_for(element_type<T>(), combine), nullptr, combine};
  } else {
    static_assert(
        std::is_invocable_v<Combine&, const T&, const T&>,
        "rondo: a reduction is rondo::sum, product, min or max, or a function of two values");
    static_assert(sizeof(T) <= kLargestElement, "rondo: an element may take at most 16 KiB");
    return {&user_kernel<T, Combine>, &combine, std::nullopt};
  }
}

}  // namespace rondo::detail
