#pragma once
#include <rondo/collectives/kernels/buffer.hpp>
#include <rondo/collectives/reduction.hpp>

#include <array>
#include <bit>
#include <optional>

namespace rondo::detail {

/// An element must fit in a chunk.
inline constexpr std::size_t kLargestElement = 16 * std::size_t{1024};

/// One pass of a kernel: reduces the inputs from left to right. Nothing need be aligned, and
/// `output` and `copy` may each be one of the inputs.
struct Fold {
  std::span<const std::byte* const> inputs;
  std::byte* output = nullptr;
  std::size_t count = 0;
  int divisor = 1;            ///< For an average.
  std::byte* copy = nullptr;  ///< Gets the result too.
};
using Kernel = void (*)(const Fold& fold, void* user);

/// Null if the type has no such reduction. Half types are reduced in float32, and rounded once.
Kernel kernel_for(DataType type, Reduction reduction);
/// Between elements and their partial results: float32 for a half type, and for an integer its sum.
void widen(const Buffer& elements, std::byte* partials);
void narrow(const std::byte* partials, const Buffer& elements);

/// How one type of integer is averaged.
struct IntegerAverage {
  using Convert = void (*)(const std::byte* from, std::byte* to, std::size_t count);

  Kernel kernel;  ///< For all terms at once.
  Buffer sum;     ///< Only its type counts, which holds any sum.
  Kernel sum_kernel;
  Convert widen;
  Convert narrow;
};
/// Null for any other type.
const IntegerAverage* integer_average(DataType type) noexcept;

struct Reducer {
  Kernel kernel = nullptr;
  void* user = nullptr;
  std::optional<Reduction> built_in;

  void operator()(const Fold& fold) const { kernel(fold, user); }
  void operator()(const std::byte* left, const std::byte* right, const Buffer& output,
                  int divisor = 1) const {
    const std::array inputs{left, right};
    kernel({inputs, output.data, output.count, divisor}, user);
  }
};

template <class T, class Combine>
void user_kernel(const Fold& fold, void* user) {
  Combine& combine = *static_cast<Combine*>(user);
  for (std::size_t at = 0; at < fold.count * sizeof(T); at += sizeof(T)) {
    std::array<std::byte, sizeof(T)> total;
    std::array<std::byte, sizeof(T)> next;
    std::memcpy(total.data(), fold.inputs[0] + at, sizeof(T));
    for (const std::byte* input : fold.inputs.subspan(1)) {
      std::memcpy(next.data(), input + at, sizeof(T));
      const T left = std::bit_cast<T>(total);
      const T right = std::bit_cast<T>(next);
      const T both = static_cast<T>(combine(left, right));
      std::memcpy(total.data(), &both, sizeof(T));
    }
    std::memcpy(fold.output + at, total.data(), sizeof(T));
    if (fold.copy != nullptr) std::memcpy(fold.copy + at, total.data(), sizeof(T));
  }
}

template <class T, class Combine>
Reducer reducer_of(Combine& combine) {
  static_assert(std::is_invocable_v<Combine&, const T&, const T&>,
                "rondo: a reduction is one such as rondo::sum, or a function of two values");
  static_assert(sizeof(T) <= kLargestElement, "rondo: an element may take at most 16 KiB");
  return {&user_kernel<T, Combine>, &combine, std::nullopt};
}

}  // namespace rondo::detail
