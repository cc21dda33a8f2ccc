#include <rondo/collectives/kernels/reducer.hpp>

// Highway compiles this file once for each instruction set, and picks among them at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rondo/collectives/kernels/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Highway's own conversions truncate, unless the processor has them.
constexpr bool kConvertsHalves =
    HWY_TARGET <= HWY_AVX2 || (HWY_ARCH_ARM_A64 && HWY_TARGET < HWY_EMU128);

template <Reduction kHow, class D, class V = hn::Vec<D>>
HWY_INLINE V combine(D /*tag*/, V a, V b) {
  if constexpr (kHow == Reduction::sum) {
    return hn::Add(a, b);
  } else if constexpr (kHow == Reduction::product) {
    return hn::Mul(a, b);
  } else if constexpr (kHow == Reduction::bit_and) {
    return hn::And(a, b);
  } else if constexpr (kHow == Reduction::bit_or) {
    return hn::Or(a, b);
  } else if constexpr (kHow == Reduction::bit_xor) {
    return hn::Xor(a, b);
  } else if constexpr (std::is_floating_point_v<hn::TFromD<D>>) {
    // What Min and Max do with a NaN differs between processors.
    const auto b_wins = kHow == Reduction::min ? hn::Lt(b, a) : hn::Lt(a, b);
    return hn::IfThenElse(hn::Or(b_wins, hn::IsNaN(b)), b, a);
  } else {
    return kHow == Reduction::min ? hn::Min(a, b) : hn::Max(a, b);
  }
}

template <class T>
HWY_INLINE T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}
template <class T>
HWY_INLINE void write(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof value);
}

/// Loads and stores elements of T as two vectors of `Lane`, in any order that both agree on.
template <class T>
struct Codec {
  using Lane = T;
  template <class D, class V>
  static HWY_INLINE void load(D tag, const std::byte* from, V& a, V& b) {
    a = hn::LoadU(tag, reinterpret_cast<const T*>(from));
    b = hn::LoadU(tag, reinterpret_cast<const T*>(from) + hn::Lanes(tag));
  }
  template <class D, class V>
  static HWY_INLINE void store(D tag, V a, V b, std::byte* to) {
    hn::StoreU(a, tag, reinterpret_cast<T*>(to));
    hn::StoreU(b, tag, reinterpret_cast<T*>(to) + hn::Lanes(tag));
  }
};

template <>
struct Codec<Float16> {
  using Lane = float;
  template <class D, class V>
  static HWY_INLINE void load(D tag, const std::byte* from, V& a, V& b) {
    const hn::Rebind<hwy::float16_t, D> halves;
    const auto* in = reinterpret_cast<const hwy::float16_t*>(from);
    a = hn::PromoteTo(tag, hn::LoadU(halves, in));
    b = hn::PromoteTo(tag, hn::LoadU(halves, in + hn::Lanes(tag)));
  }
  template <class D, class V>
  static HWY_INLINE void store(D tag, V a, V b, std::byte* to) {
    const hn::Rebind<hwy::float16_t, D> halves;
    auto* out = reinterpret_cast<hwy::float16_t*>(to);
    hn::StoreU(hn::DemoteTo(halves, a), halves, out);
    hn::StoreU(hn::DemoteTo(halves, b), halves, out + hn::Lanes(tag));
  }
};

/// The result is in the upper half. A NaN here comes from a bfloat16 or from the processor, so its
/// lower half is zero and carries nothing.
template <class D, class V>
HWY_INLINE auto round_to_bfloat16(D /*tag*/, V floats) {
  const hn::RebindToUnsigned<D> words;
  const auto bits = hn::BitCast(words, floats);
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
  return hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), odd);
}

/// The even elements and the odd ones, which takes no shuffle.
template <>
struct Codec<BFloat16> {
  using Lane = float;
  template <class D, class V>
  static HWY_INLINE void load(D tag, const std::byte* from, V& a, V& b) {
    const hn::RebindToUnsigned<D> words;
    const auto pairs = hn::LoadU(words, reinterpret_cast<const std::uint32_t*>(from));
    a = hn::BitCast(tag, hn::ShiftLeft<16>(pairs));
    b = hn::BitCast(tag, hn::And(pairs, hn::Set(words, 0xffff'0000U)));
  }
  template <class D, class V>
  static HWY_INLINE void store(D tag, V a, V b, std::byte* to) {
    const hn::RebindToUnsigned<D> words;
    const auto odd = hn::And(round_to_bfloat16(tag, b), hn::Set(words, 0xffff'0000U));
    hn::StoreU(hn::Or(hn::ShiftRight<16>(round_to_bfloat16(tag, a)), odd), words,
               reinterpret_cast<std::uint32_t*>(to));
  }
};

/// Gives how many bytes it has done. `kInputs` is their number, or 0 for any.
template <Reduction kHow, class T, std::size_t kInputs>
HWY_INLINE std::size_t fold_vectors(const Fold fold) {
  using Lane = typename Codec<T>::Lane;
  const hn::ScalableTag<Lane> tag;
  const std::size_t stride = 2 * hn::Lanes(tag) * sizeof(T);
  const std::size_t inputs = kInputs == 0 ? fold.inputs.size() : kInputs;
  const std::byte* first = fold.inputs.front();
  const std::byte* last = fold.inputs.back();
  std::size_t at = 0;
  for (; at + stride <= fold.count * sizeof(T); at += stride) {
    auto a = hn::Zero(tag);
    auto b = a;
    Codec<T>::load(tag, first + at, a, b);
    for (std::size_t input = 1; input < inputs; ++input) {
      auto c = a;
      auto d = a;
      Codec<T>::load(tag, (kInputs == 2 ? last : fold.inputs[input]) + at, c, d);
      a = combine<kHow>(tag, a, c);
      b = combine<kHow>(tag, b, d);
    }
    if constexpr (kHow == Reduction::sum && std::is_floating_point_v<Lane>) {
      if (fold.divisor != 1) {
        a = hn::Div(a, hn::Set(tag, static_cast<Lane>(fold.divisor)));
        b = hn::Div(b, hn::Set(tag, static_cast<Lane>(fold.divisor)));
      }
    }
    Codec<T>::store(tag, a, b, fold.output + at);
    if (fold.copy != nullptr) Codec<T>::store(tag, a, b, fold.copy + at);
  }
  return at;
}

template <Reduction kHow, class T>
void fold_elements(const Fold& fold, void* /*user*/) {
  using Lane = typename Codec<T>::Lane;
  // Highway has no product of bytes, and its scalar one of 16 bits overflows an int.
  constexpr bool kShortProduct = kHow == Reduction::product && sizeof(Lane) <= 2;
  std::size_t at = 0;
  if constexpr (kHow == Reduction::sum && std::is_floating_point_v<Lane> && kConvertsHalves) {
    // The commonest case by far gets a loop of its own.
    at = fold.inputs.size() == 2 ? fold_vectors<kHow, T, 2>(fold) : fold_vectors<kHow, T, 0>(fold);
  } else if constexpr (!kShortProduct && (kConvertsHalves || !std::same_as<T, Float16>)) {
    at = fold_vectors<kHow, T, 0>(fold);
  }
  // The tail goes through the same `combine`, one lane at a time, and so behaves the same.
  const hn::CappedTag<Lane, 1> tag;
  for (; at < fold.count * sizeof(T); at += sizeof(T)) {
    Lane total = read<T>(fold.inputs[0] + at);
    for (const std::byte* input : fold.inputs.subspan(1)) {
      const Lane next = read<T>(input + at);
      if constexpr (kShortProduct) {
        total = static_cast<Lane>(1U * total * next);
      } else {
        total = hn::GetLane(combine<kHow>(tag, hn::Set(tag, total), hn::Set(tag, next)));
      }
    }
    if constexpr (std::is_floating_point_v<Lane>) {
      if (fold.divisor != 1) total /= static_cast<Lane>(fold.divisor);
    }
    write(T(total), fold.output + at);
    if (fold.copy != nullptr) write(T(total), fold.copy + at);
  }
}

template <Reduction kHow, std::size_t kElementBytes>
void fold_bits(const Fold& fold, void* /*user*/) {
  Fold bytes = fold;
  bytes.count *= kElementBytes;
  fold_elements<kHow, std::uint8_t>(bytes, nullptr);
}

/// Unsigned sums and products have the same bits as signed ones, and may wrap.
template <class T>
Kernel integer_kernel(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return fold_elements<Reduction::sum, std::make_unsigned_t<T>>;
    case Reduction::product: return fold_elements<Reduction::product, std::make_unsigned_t<T>>;
    case Reduction::min: return fold_elements<Reduction::min, T>;
    case Reduction::max: return fold_elements<Reduction::max, T>;
    case Reduction::average: return integer_average(data_type_of<T>())->kernel;
    case Reduction::bit_and: return fold_bits<Reduction::bit_and, sizeof(T)>;
    case Reduction::bit_or: return fold_bits<Reduction::bit_or, sizeof(T)>;
    case Reduction::bit_xor: return fold_bits<Reduction::bit_xor, sizeof(T)>;
  }
  return nullptr;
}

template <class T>
Kernel floating_kernel(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum:
    case Reduction::average: return fold_elements<Reduction::sum, T>;
    case Reduction::product: return fold_elements<Reduction::product, T>;
    case Reduction::min: return fold_elements<Reduction::min, T>;
    case Reduction::max: return fold_elements<Reduction::max, T>;
    default: return nullptr;
  }
}

Kernel pick_kernel(DataType type, Reduction reduction) {
  switch (type) {
    case DataType::int8: return integer_kernel<std::int8_t>(reduction);
    case DataType::uint8: return integer_kernel<std::uint8_t>(reduction);
    case DataType::int16: return integer_kernel<std::int16_t>(reduction);
    case DataType::uint16: return integer_kernel<std::uint16_t>(reduction);
    case DataType::int32: return integer_kernel<std::int32_t>(reduction);
    case DataType::uint32: return integer_kernel<std::uint32_t>(reduction);
    case DataType::int64: return integer_kernel<std::int64_t>(reduction);
    case DataType::uint64: return integer_kernel<std::uint64_t>(reduction);
    case DataType::float32: return floating_kernel<float>(reduction);
    case DataType::float64: return floating_kernel<double>(reduction);
    case DataType::float16: return floating_kernel<Float16>(reduction);
    case DataType::bfloat16: return floating_kernel<BFloat16>(reduction);
    case DataType::boolean:
      if (reduction == Reduction::average) return nullptr;
      return integer_kernel<std::uint8_t>(reduction == Reduction::sum ? Reduction::max : reduction);
    case DataType::bytes: break;
  }
  return nullptr;
}

/// The codec of bfloat16 keeps no order, so these two do that type by themselves.
template <class T, class D = hn::ScalableTag<float>>
void widen_elements(const Buffer& halves, std::byte* floats) {
  const D tag;
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t i = 0;
  for (; kConvertsHalves && i + 2 * lanes <= halves.count; i += 2 * lanes) {
    auto a = hn::Zero(tag);
    auto b = a;
    if constexpr (std::same_as<T, BFloat16>) {
      const hn::Rebind<std::uint16_t, D> shorts;
      const hn::RebindToUnsigned<D> words;
      const auto* in = reinterpret_cast<const std::uint16_t*>(halves.data) + i;
      a = hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(words, hn::LoadU(shorts, in))));
      b = hn::BitCast(tag, hn::ShiftLeft<16>(hn::PromoteTo(words, hn::LoadU(shorts, in + lanes))));
    } else {
      Codec<T>::load(tag, halves.data + i * sizeof(T), a, b);
    }
    Codec<float>::store(tag, a, b, floats + i * sizeof(float));
  }
  for (; i < halves.count; ++i) {
    write<float>(read<T>(halves.data + i * sizeof(T)), floats + i * sizeof(float));
  }
}

template <class T, class D = hn::ScalableTag<float>>
void narrow_elements(const std::byte* floats, const Buffer& halves) {
  const D tag;
  const std::size_t lanes = hn::Lanes(tag);
  std::size_t i = 0;
  for (; kConvertsHalves && i + 2 * lanes <= halves.count; i += 2 * lanes) {
    auto a = hn::Zero(tag);
    auto b = a;
    Codec<float>::load(tag, floats + i * sizeof(float), a, b);
    if constexpr (std::same_as<T, BFloat16>) {
      const hn::Rebind<std::uint16_t, D> shorts;
      const hn::RebindToSigned<D> words;
      auto* out = reinterpret_cast<std::uint16_t*>(halves.data) + i;
      const auto low = hn::BitCast(words, hn::ShiftRight<16>(round_to_bfloat16(tag, a)));
      const auto high = hn::BitCast(words, hn::ShiftRight<16>(round_to_bfloat16(tag, b)));
      hn::StoreU(hn::DemoteTo(shorts, low), shorts, out);
      hn::StoreU(hn::DemoteTo(shorts, high), shorts, out + lanes);
    } else {
      Codec<T>::store(tag, a, b, halves.data + i * sizeof(T));
    }
  }
  for (; i < halves.count; ++i) {
    write(T(read<float>(floats + i * sizeof(float))), halves.data + i * sizeof(T));
  }
}

void widen_any(const Buffer& halves, std::byte* floats) {
  if (halves.type == DataType::float16) return widen_elements<Float16>(halves, floats);
  widen_elements<BFloat16>(halves, floats);
}

void narrow_any(const std::byte* floats, const Buffer& halves) {
  if (halves.type == DataType::float16) return narrow_elements<Float16>(floats, halves);
  narrow_elements<BFloat16>(floats, halves);
}

}  // namespace
}  // namespace rondo::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rondo::detail {

HWY_EXPORT(pick_kernel);
HWY_EXPORT(widen_any);
HWY_EXPORT(narrow_any);

Kernel kernel_for(DataType type, Reduction reduction) {
  return HWY_DYNAMIC_DISPATCH(pick_kernel)(type, reduction);
}

void widen(const Buffer& elements, std::byte* partials) {
  if (const IntegerAverage* integers = integer_average(elements.type)) {
    return integers->widen(elements.data, partials, elements.count);
  }
  HWY_DYNAMIC_DISPATCH(widen_any)(elements, partials);
}

void narrow(const std::byte* partials, const Buffer& elements) {
  if (const IntegerAverage* integers = integer_average(elements.type)) {
    return integers->narrow(partials, elements.data, elements.count);
  }
  HWY_DYNAMIC_DISPATCH(narrow_any)(partials, elements);
}

}  // namespace rondo::detail
#endif
