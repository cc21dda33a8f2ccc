#include <rondo/collectives/kernels/reducer.hpp>

// Integers are averaged in a type that holds the sum of any number of them, and divided once.

namespace rondo::detail {
namespace {

using Int128 = __int128_t;
template <class T>
using SumOf = std::conditional_t<(sizeof(T) < 8), std::int64_t, Int128>;

template <class T>
T element_at(const std::byte* elements, std::size_t index) {
  T value;
  std::memcpy(&value, elements + index * sizeof value, sizeof value);
  return value;
}
template <class T>
void set_element(std::byte* elements, std::size_t index, T value) {
  std::memcpy(elements + index * sizeof value, &value, sizeof value);
}

template <class T>
void average_of(const Fold& fold, void* /*user*/) {
  for (std::size_t i = 0; i < fold.count; ++i) {
    SumOf<T> total = 0;
    for (const std::byte* input : fold.inputs) total += element_at<T>(input, i);
    if (fold.divisor != 1) {
      const auto narrow = static_cast<std::int64_t>(total);  // Whose division is much quicker.
      total = narrow == total ? narrow / fold.divisor : total / fold.divisor;
    }
    set_element(fold.output, i, static_cast<T>(total));
    if (fold.copy != nullptr) set_element(fold.copy, i, static_cast<T>(total));
  }
}

template <class From, class To>
void convert(const std::byte* from, std::byte* to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    set_element(to, i, static_cast<To>(element_at<From>(from, i)));
  }
}

template <class T>
constexpr IntegerAverage kIntegerAverage{average_of<T>,
                                         {nullptr, 0, sizeof(SumOf<T>), data_type_of<SumOf<T>>()},
                                         average_of<SumOf<T>>,
                                         convert<T, SumOf<T>>,
                                         convert<SumOf<T>, T>};

}  // namespace

const IntegerAverage* integer_average(DataType type) noexcept {
  switch (type) {
    case DataType::int8: return &kIntegerAverage<std::int8_t>;
    case DataType::uint8: return &kIntegerAverage<std::uint8_t>;
    case DataType::int16: return &kIntegerAverage<std::int16_t>;
    case DataType::uint16: return &kIntegerAverage<std::uint16_t>;
    case DataType::int32: return &kIntegerAverage<std::int32_t>;
    case DataType::uint32: return &kIntegerAverage<std::uint32_t>;
    case DataType::int64: return &kIntegerAverage<std::int64_t>;
    case DataType::uint64: return &kIntegerAverage<std::uint64_t>;
    default: return nullptr;
  }
}

}  // namespace rondo::detail
