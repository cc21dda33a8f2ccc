#pragma once
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace rondo {

/// The built-in reductions, for integers of 8 to 64 bits, `float` and `double`. Integer sums and
/// products wrap around. A NaN among the inputs gives NaN, in `min` and `max` too.
enum class Reduction : std::uint8_t { sum, product, min, max };
inline constexpr Reduction sum = Reduction::sum;
inline constexpr Reduction product = Reduction::product;
inline constexpr Reduction min = Reduction::min;
inline constexpr Reduction max = Reduction::max;

namespace detail {

/// The numbers travel between ranks. `other` is any type that has no built-in reductions.
enum class ElementType : std::uint8_t {
  other,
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
};

template <class T>
constexpr ElementType element_type() {
  if constexpr (std::same_as<T, float>) {
    return ElementType::float32;
  } else if constexpr (std::same_as<T, double>) {
    return ElementType::float64;
  } else if constexpr (std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8) {
    const int pair = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    return static_cast<ElementType>(1 + 2 * pair + (std::is_signed_v<T> ? 0 : 1));
  } else {
    return ElementType::other;
  }
}

/// Folds `count` elements of `from` into those of `into`. `from` need not be aligned.
using Kernel = void (*)(void* into, const void* from, std::size_t count, void* user);
Kernel kernel_for(ElementType type, Reduction reduction);

template <class T, class Combine>
void user_kernel(void* into, const void* from, std::size_t count, void* user) {
  Combine& combine = *static_cast<Combine*>(user);
  T* own = static_cast<T*>(into);
  for (std::size_t i = 0; i < count; ++i) {
    T theirs = own[i];
    std::memcpy(static_cast<void*>(&theirs), static_cast<const char*>(from) + i * sizeof(T),
                sizeof(T));
    own[i] = static_cast<T>(combine(theirs, own[i]));
  }
}

}  // namespace detail
}  // namespace rondo
