#include <rondo/partition/graph/columns/ids.hpp>

#include <algorithm>
#include <array>
#include <cstring>

// Highway compiles this file once for each instruction set, and picks among them at run time.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "rondo/partition/graph/columns/ids.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rondo::graph::detail::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Ids = std::span<const std::int64_t>;
using Signed = hn::CappedTag<std::int64_t, 8>;
using Wide = hn::RebindToUnsigned<Signed>;
using Narrow = hn::Rebind<std::uint32_t, Wide>;

/// The processor's own prefetching stops at the end of each page. The address need not exist.
template <int kForWriting = 0>
HWY_INLINE void fetch_ahead(const void* at, std::size_t bytes = 4096) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(at) + bytes;
  __builtin_prefetch(reinterpret_cast<const void*>(address), kForWriting, 2);
}

HWY_INLINE auto inside(const std::int64_t* ids, std::int64_t begin, std::int64_t end) {
  const Signed tag;
  const auto some = hn::LoadU(tag, ids);
  return hn::AndNot(hn::Lt(some, hn::Set(tag, begin)), hn::Lt(some, hn::Set(tag, end)));
}

/// For each mask, the lanes that it chooses. Highway's `Compress` has such a table too, but g++ 12
/// copies that to the stack for every vector.
alignas(64) constexpr auto kChosenLanes = [] {
  std::array<std::array<std::uint8_t, 8>, 256> lanes{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int lane = 0, count = 0; lane < 8; ++lane) {
      if ((mask >> lane & 1) != 0) lanes[mask][count++] = lane;
    }
  }
  return lanes;
}();

std::uint64_t highest_here(Ids ids) {
  const Wide tag;
  auto most = hn::Zero(tag);
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= ids.size(); i += hn::Lanes(tag)) {
    fetch_ahead(&ids[i]);
    most = hn::Max(most, hn::BitCast(tag, hn::LoadU(Signed(), &ids[i])));
  }
  std::uint64_t highest = hn::GetLane(hn::MaxOfLanes(tag, most));
  for (; i < ids.size(); ++i) highest = std::max<std::uint64_t>(highest, ids[i]);
  return highest;
}

std::int64_t count_here(Ids ids, std::int64_t begin, std::int64_t end) {
  const Signed tag;
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= ids.size(); i += hn::Lanes(tag)) {
    fetch_ahead(&ids[i]);
    count += hn::CountTrue(tag, inside(&ids[i], begin, end));
  }
  for (; i < ids.size(); ++i) count += ids[i] >= begin && ids[i] < end ? 1 : 0;
  return static_cast<std::int64_t>(count);
}

void select_here(Ids ids, std::int64_t begin, std::int64_t end, const std::byte* from,
                 std::span<std::byte> to) {
  constexpr std::size_t kRow = sizeof(std::int64_t);
  const Signed tag;
  std::byte* const out = to.data();
  std::size_t i = 0;
  std::size_t filled = 0;
  // A whole vector is stored each time, so the last few rows go one by one.
  for (; filled + hn::Lanes(tag) * kRow <= to.size(); i += hn::Lanes(tag)) {
    fetch_ahead<1>(out + filled);
    fetch_ahead(from + i * kRow, ids.size_bytes());  // The next block mostly lies after this one.
    const auto chosen = inside(&ids[i], begin, end);
    const auto rows = hn::LoadU(tag, reinterpret_cast<const std::int64_t*>(from + i * kRow));
    std::array<std::uint8_t, 8> mask{};
    hn::StoreMaskBits(tag, chosen, mask.data());
    const auto lanes =
        hn::PromoteTo(hn::Rebind<std::int32_t, Signed>(),
                      hn::LoadU(hn::Rebind<std::uint8_t, Signed>(), kChosenLanes[mask[0]].data()));
    hn::StoreU(hn::TableLookupLanes(rows, hn::IndicesFromVec(tag, hn::PromoteTo(tag, lanes))), tag,
               reinterpret_cast<std::int64_t*>(out + filled));
    filled += hn::CountTrue(tag, chosen) * kRow;
  }
  for (; filled < to.size(); ++i) {
    if (ids[i] < begin || ids[i] >= end) continue;
    std::memcpy(out + filled, from + i * kRow, kRow);
    filled += kRow;
  }
}

void narrow_here(Ids ids, std::byte* to) {
  const Wide tag;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= ids.size(); i += hn::Lanes(tag)) {
    const auto some = hn::TruncateTo(Narrow(), hn::BitCast(tag, hn::LoadU(Signed(), &ids[i])));
    hn::StoreU(some, Narrow(), reinterpret_cast<std::uint32_t*>(to + 4 * i));
  }
  for (; i < ids.size(); ++i) std::memcpy(to + 4 * i, &ids[i], 4);
}

void widen_here(std::span<const std::byte> from, std::int64_t* to) {
  const Wide tag;
  std::size_t i = 0;
  for (; i + hn::Lanes(tag) <= from.size() / 4; i += hn::Lanes(tag)) {
    fetch_ahead<1>(to + i);
    const auto some = hn::LoadU(Narrow(), reinterpret_cast<const std::uint32_t*>(&from[4 * i]));
    hn::StoreU(hn::BitCast(Signed(), hn::PromoteTo(tag, some)), Signed(), to + i);
  }
  for (; i < from.size() / 4; ++i) {
    std::uint32_t id = 0;
    std::memcpy(&id, &from[4 * i], 4);
    to[i] = id;
  }
}

}  // namespace
}  // namespace rondo::graph::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rondo::graph::detail {

HWY_EXPORT(highest_here);
HWY_EXPORT(count_here);
HWY_EXPORT(select_here);
HWY_EXPORT(narrow_here);
HWY_EXPORT(widen_here);

std::uint64_t highest_of(std::span<const std::int64_t> ids) {
  return HWY_DYNAMIC_DISPATCH(highest_here)(ids);
}

std::int64_t count_inside(std::span<const std::int64_t> ids, std::int64_t begin, std::int64_t end) {
  return HWY_DYNAMIC_DISPATCH(count_here)(ids, begin, end);
}

void select_inside(std::span<const std::int64_t> ids, std::int64_t begin, std::int64_t end,
                   const std::byte* from, std::span<std::byte> to) {
  HWY_DYNAMIC_DISPATCH(select_here)(ids, begin, end, from, to);
}

void narrow_ids(std::span<const std::int64_t> ids, std::byte* to) {
  HWY_DYNAMIC_DISPATCH(narrow_here)(ids, to);
}

void widen_ids(std::span<const std::byte> from, std::int64_t* to) {
  HWY_DYNAMIC_DISPATCH(widen_here)(from, to);
}

}  // namespace rondo::graph::detail
#endif
