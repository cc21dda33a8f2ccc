#pragma once
#include <bit>
#include <cstdint>

// Numbers of 16 bits, for storage. They are made from a float by rounding to nearest even, and all
// arithmetic on them is a float's.

namespace rondo {

/// IEEE 754's binary16: 11 significant bits, and at most 65,504.
struct Float16 {
  Float16() = default;
  constexpr explicit Float16(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7fff'ffffU;
    std::uint32_t rest = 0x7c00;  // Infinity.
    if (size > 0x7f80'0000U) {
      rest = 0x7e00U | (size >> 13U & 0x3ffU);
    } else if (size < 0x3880'0000U) {
      // Beside 0.5 a float's last bit is worth 2^-24, as a subnormal's is, so the sum rounds it.
      rest = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5F) - 0x3f00'0000U;
    } else if (size < 0x477f'f000U) {
      rest = (size - 0x3800'0000U + 0xfffU + (size >> 13U & 1U)) >> 13U;
    }
    bits = static_cast<std::uint16_t>((all >> 16U & 0x8000U) | rest);
  }

  constexpr operator float() const noexcept {
    const std::uint32_t rest = bits & 0x7fffU;
    const std::uint32_t size =
        rest < 0x400U ? std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F)
                      : (rest << 13U) + (rest < 0x7c00U ? 0x3800'0000U : 0x7000'0000U);
    return std::bit_cast<float>((bits & 0x8000U) << 16U | size);
  }

  std::uint16_t bits;
};

/// A float's upper half: 8 significant bits, and its whole range.
struct BFloat16 {
  BFloat16() = default;
  constexpr explicit BFloat16(float value) noexcept {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (all & 0x7fff'ffffU) > 0x7f80'0000U;
    bits = static_cast<std::uint16_t>(
        (is_nan ? all | 0x40'0000U : all + 0x7fffU + (all >> 16U & 1U)) >> 16U);
  }

  constexpr operator float() const noexcept {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
  }

  std::uint16_t bits;
};

}  // namespace rondo
