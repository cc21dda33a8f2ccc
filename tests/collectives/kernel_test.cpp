#include <rondo/collectives/kernels/reducer.hpp>

#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace rondo::test {
namespace {

template <class T>
T serial(Reduction how, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (how == bit_and) return a & b;
    if (how == bit_or) return a | b;
    if (how == bit_xor) return a ^ b;
  } else if (std::isnan(a) || std::isnan(b)) {
    return NAN;
  }
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  if (how == min) return std::min(a, b);
  if (how == max) return std::max(a, b);
  if (how == product) return static_cast<T>(static_cast<Wide>(a) * static_cast<Wide>(b));
  return static_cast<T>(static_cast<Wide>(a) + static_cast<Wide>(b));
}

template <class T>
void check_kernel(Reduction how, std::size_t count, int terms, std::mt19937_64& random) {
  using Lane = std::conditional_t<std::is_class_v<T>, float, T>;
  using Sum = std::conditional_t<std::is_integral_v<T>, __int128_t, Lane>;
  const auto draw = [&] {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(random());
    } else {
      return T(random() % 16 == 0 ? NAN : static_cast<std::int16_t>(random()) / 512.0F);
    }
  };
  // One in, to be off the vectors' alignment, and with one more at the end that must not change.
  std::vector<T> all(terms * (count + 2));
  for (T& value : all) value = draw();
  std::vector<T> expected = all;
  std::vector<const std::byte*> inputs;
  for (int term = 0; term < terms; ++term) {
    inputs.push_back(reinterpret_cast<const std::byte*>(&all[term * (count + 2) + 1]));
  }
  for (std::size_t i = 1; i <= count; ++i) {
    Lane total = all[i];
    Sum true_sum = total;
    for (int term = 1; term < terms; ++term) {
      total = serial<Lane>(how, total, all[term * (count + 2) + i]);
      true_sum += Lane(all[term * (count + 2) + i]);
    }
    expected[i] = expected[count + 2 + i] = T(how == average ? Lane(true_sum / Sum(terms)) : total);
  }
  detail::kernel_for(detail::data_type_of<T>(), how)(
      {inputs, reinterpret_cast<std::byte*>(&all[1]), count, how == average ? terms : 1,
       reinterpret_cast<std::byte*>(&all[count + 3])},
      nullptr);
  const auto same = [](Lane a, Lane b) {
    return a == b || (std::isnan(1.0 * a) && std::isnan(1.0 * b));
  };
  CAPTURE(to_string(detail::data_type_of<T>()), to_string(how), count, terms);
  CHECK(std::equal(all.begin(), all.end(), expected.begin(), same));
}

template <class... T>
void check_kernels(std::initializer_list<Reduction> reductions) {
  std::mt19937_64 random(1);
  for (const Reduction how : reductions) {
    for (const std::size_t count : {0, 1, 7, 128, 263}) {
      for (const int terms : {2, 3}) (check_kernel<T>(how, count, terms, random), ...);
    }
  }
}

TEST_CASE("every kernel agrees with a plain loop, NaN and overflow too, on each instruction set") {
  const std::int64_t supported = hwy::SupportedTargets();
  for (std::int64_t left = supported; left != 0; left &= left - 1) {
    INFO("nothing better than " << hwy::TargetName(left & -left));
    hwy::SetSupportedTargetsForTest(left);
    check_kernels<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                  std::uint32_t, std::int64_t, std::uint64_t>(
        {sum, product, min, max, average, bit_and, bit_or, bit_xor});
    check_kernels<float, double, Float16, BFloat16>({sum, product, min, max, average});
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace rondo::test
