#include <rondo/collectives/reduction.hpp>

// Highway compiles this file once for each instruction set, and picks among them at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rondo/collectives/detail/kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rondo::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <Reduction kHow, class D, class V = hn::Vec<D>>
HWY_INLINE V combine(D /*tag*/, V a, V b) {
  if constexpr (kHow == Reduction::sum) {
    return hn::Add(a, b);
  } else if constexpr (kHow == Reduction::product) {
    return hn::Mul(a, b);
  } else if constexpr (std::is_floating_point_v<hn::TFromD<D>>) {
    // What Min and Max do with a NaN differs between processors.
    const auto b_wins = kHow == Reduction::min ? hn::Lt(b, a) : hn::Lt(a, b);
    return hn::IfThenElse(hn::Or(b_wins, hn::IsNaN(b)), b, a);
  } else {
    return kHow == Reduction::min ? hn::Min(a, b) : hn::Max(a, b);
  }
}

template <Reduction kHow, class D, class T = hn::TFromD<D>>
HWY_INLINE void fold_vector(D tag, T* HWY_RESTRICT into, const T* HWY_RESTRICT from) {
  hn::StoreU(combine<kHow>(tag, hn::LoadU(tag, from), hn::LoadU(tag, into)), tag, into);
}

template <Reduction kHow, class T>
void fold(void* into_bytes, const void* from_bytes, std::size_t count, void* /*user*/) {
  T* HWY_RESTRICT into = static_cast<T*>(into_bytes);
  const T* HWY_RESTRICT from = static_cast<const T*>(from_bytes);
  if constexpr (kHow == Reduction::product && sizeof(T) <= 2) {
    // Highway has no product of bytes, and its scalar one of 16 bits overflows an int.
    for (std::size_t i = 0; i < count; ++i) into[i] = static_cast<T>(1U * into[i] * from[i]);
  } else {
    const hn::ScalableTag<T> tag;
    const std::size_t lanes = hn::Lanes(tag);
    std::size_t i = 0;
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
      fold_vector<kHow>(tag, into + i, from + i);
      fold_vector<kHow>(tag, into + i + lanes, from + i + lanes);
    }
    // The tail goes through the same code, one lane at a time, and so behaves the same.
    for (; i < count; ++i) fold_vector<kHow>(hn::CappedTag<T, 1>(), into + i, from + i);
  }
}

/// Unsigned sums and products have the same bits as signed ones, and may wrap.
template <class T, class Wrapping = T>
Kernel kernel_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return fold<Reduction::sum, Wrapping>;
    case Reduction::product: return fold<Reduction::product, Wrapping>;
    case Reduction::min: return fold<Reduction::min, T>;
    case Reduction::max: return fold<Reduction::max, T>;
  }
  return nullptr;
}

Kernel pick_kernel(ElementType type, Reduction reduction) {
  switch (type) {
    case ElementType::int8: return kernel_of<std::int8_t, std::uint8_t>(reduction);
    case ElementType::uint8: return kernel_of<std::uint8_t>(reduction);
    case ElementType::int16: return kernel_of<std::int16_t, std::uint16_t>(reduction);
    case ElementType::uint16: return kernel_of<std::uint16_t>(reduction);
    case ElementType::int32: return kernel_of<std::int32_t, std::uint32_t>(reduction);
    case ElementType::uint32: return kernel_of<std::uint32_t>(reduction);
    case ElementType::int64: return kernel_of<std::int64_t, std::uint64_t>(reduction);
    case ElementType::uint64: return kernel_of<std::uint64_t>(reduction);
    case ElementType::float32: return kernel_of<float>(reduction);
    case ElementType::float64: return kernel_of<double>(reduction);
    case ElementType::other: break;
  }
  return nullptr;
}

}  // namespace
}  // namespace rondo::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rondo::detail {

HWY_EXPORT(pick_kernel);

Kernel kernel_for(ElementType type, Reduction reduction) {
  return HWY_DYNAMIC_DISPATCH(pick_kernel)(type, reduction);
}

}  // namespace rondo::detail
#endif
