#include <rondo/collectives/reduction.hpp>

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
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(a) || std::isnan(b)) return std::numeric_limits<T>::quiet_NaN();
  }
  using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const Wide total = static_cast<Wide>(a) + static_cast<Wide>(b);
  const Wide multiple = static_cast<Wide>(a) * static_cast<Wide>(b);
  switch (how) {
    case sum: return static_cast<T>(total);
    case product: return static_cast<T>(multiple);
    case min: return std::min(a, b);
    case max: break;
  }
  return std::max(a, b);
}

template <class T>
void check_kernels() {
  std::mt19937_64 random(sizeof(T));
  const auto draw = [&] {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(random());
    } else {
      return random() % 8 == 0 ? std::numeric_limits<T>::quiet_NaN()
                               : static_cast<T>(static_cast<std::int32_t>(random())) / 1024;
    }
  };
  for (const Reduction how : {sum, product, min, max}) {
    for (const std::size_t count : {0, 1, 7, 64, 129, 263}) {
      // One in, to be off the vectors' alignment, and with one more at the end that must not
      // change.
      std::vector<T> into(count + 2);
      std::vector<T> from(count + 2);
      for (T& value : into) value = draw();
      for (T& value : from) value = draw();
      std::vector<T> expected = into;
      for (std::size_t i = 1; i <= count; ++i) expected[i] = serial(how, from[i], into[i]);
      detail::kernel_for(detail::element_type<T>(), how)(&into[1], &from[1], count, nullptr);
      const auto same = [](T a, T b) {
        return a == b || (std::isnan(1.0 * a) && std::isnan(1.0 * b));
      };
      INFO(sizeof(T) << " bytes, reduction " << static_cast<int>(how) << ", count " << count);
      CHECK(std::equal(into.begin(), into.end(), expected.begin(), same));
    }
  }
}

template <class... T>
void check_types() {
  (check_kernels<T>(), ...);
}

TEST_CASE(
    "every kernel agrees with a plain loop, NaN and overflow included, on each instruction set") {
  const std::int64_t supported = hwy::SupportedTargets();
  for (std::int64_t left = supported; left != 0; left &= left - 1) {
    INFO("nothing better than " << hwy::TargetName(left & -left));
    hwy::SetSupportedTargetsForTest(left);
    check_types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                std::int64_t, std::uint64_t, long long, float, double>();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace
}  // namespace rondo::test
