#pragma once
#include <cstdint>

namespace rondo {

/// The built-in reductions. The numbers travel between ranks, so they never change.
///
/// Integer sums and products wrap around, but an integer average is the true one, rounded towards
/// zero.
/// A NaN among the inputs gives NaN, in `min` and `max` too. The bitwise ones are for integers and
/// `bool`. For `bool`, `sum` and `max` mean "any", `product` and `min` mean "all", and there is no
/// average.
enum class Reduction : std::uint8_t { sum, product, min, max, average, bit_and, bit_or, bit_xor };

inline constexpr Reduction sum = Reduction::sum;
inline constexpr Reduction product = Reduction::product;
inline constexpr Reduction min = Reduction::min;
inline constexpr Reduction max = Reduction::max;
inline constexpr Reduction average = Reduction::average;
inline constexpr Reduction bit_and = Reduction::bit_and;
inline constexpr Reduction bit_or = Reduction::bit_or;
inline constexpr Reduction bit_xor = Reduction::bit_xor;

/// Such as "sum".
const char* to_string(Reduction reduction) noexcept;

}  // namespace rondo
