#include <rondo/collectives/half.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/runtime/error.hpp>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

template <class T>
void widen_each(ByteView from, std::int64_t* to) {
  for (const T value : elements<T>(from)) *to++ = static_cast<std::int64_t>(value);
}

}  // namespace

void gather_rows(const std::byte* from, std::size_t row_bytes, std::span<const std::int64_t> picks,
                 std::int64_t first, std::byte* to) {
  if (row_bytes == sizeof(std::int64_t)) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < picks.size(); ++i) {
      std::memcpy(to + i * 8, from + (picks[i] - first) * 8, 8);
    }
    return;
  }
  for (std::size_t i = 0; i < picks.size(); ++i) {
    copy_row(to + i * row_bytes, from + (picks[i] - first) * row_bytes, row_bytes);
  }
}

void scatter_rows(const std::byte* from, std::size_t row_bytes,
                  std::span<const std::int64_t> places, std::byte* to) {
  for (std::size_t i = 0; i < places.size(); ++i) {
    copy_row(to + places[i] * row_bytes, from + i * row_bytes, row_bytes);
  }
}

void sort_rows(std::span<const Array> arrays, std::span<std::int64_t> ids, std::int64_t first) {
  ByteVector spare;
  for (const Array& array : arrays) room_in(spare, array.row_bytes());
  const auto send_home = [&](std::int64_t here) {
    const std::int64_t home = ids[here] - first;
    std::swap(ids[here], ids[home]);
    for (const Array& array : arrays) {
      const std::size_t width = array.row_bytes();
      std::byte* const rows = writable(array).data();
      copy_row(spare.data(), rows + home * width, width);
      copy_row(rows + home * width, rows + here * width, width);
      copy_row(rows + here * width, spare.data(), width);
    }
  };
  const auto fetch_home = [&](std::int64_t here) {
    constexpr std::size_t kLine = 64;
    const std::int64_t home = ids[here] - first;
    __builtin_prefetch(&ids[home], 1);
    for (const Array& array : arrays) {
      const std::size_t width = array.row_bytes();
      for (std::size_t at = 0; at < std::min(width, 8 * kLine); at += kLine) {
        __builtin_prefetch(array.bytes().data() + home * width + at, 1);
      }
    }
  };

  // Each swap puts one row where it belongs, and only then shows where the next goes. So several
  // places take turns, and their waits for memory overlap.
  constexpr std::int64_t kPlaces = 32;
  for (std::int64_t begin = 0; begin < std::ssize(ids); begin += kPlaces) {
    for (bool moved = true; std::exchange(moved, false);) {
      for (std::int64_t here = begin; here < std::min(begin + kPlaces, std::ssize(ids)); ++here) {
        if (ids[here] - first == here) continue;
        send_home(here);
        fetch_home(here);
        moved = true;
      }
    }
  }
}

void widen(DType type, ByteView from, std::int64_t* to) {
  const bool sign = type.kind == DType::Kind::integer;
  switch (type.bytes) {
    case 1: return (sign ? widen_each<std::int8_t> : widen_each<std::uint8_t>)(from, to);
    case 2: return (sign ? widen_each<std::int16_t> : widen_each<std::uint16_t>)(from, to);
    case 4: return (sign ? widen_each<std::int32_t> : widen_ids)(from, to);
    default: return widen_each<std::int64_t>(from, to);
  }
}

bool is_real(DType type) {
  return type.is_integer() || type.kind == DType::Kind::boolean ||
         (type.kind == DType::Kind::floating && type.bytes <= sizeof(double)) ||
         type == DType{DType::Kind::opaque, 2};
}

void to_reals(const RowFormat& format, ByteView rows, std::size_t element, std::span<double> to) {
  if (!is_real(format.type)) {
    throw Error(Code::bad_input, "weights and masks must be real numbers, not " + format.words());
  }
  using Kind = DType::Kind;
  const auto [kind, bytes] = format.type;
  const std::size_t stride = format.bytes() / bytes;
  const auto as = [&]<class T>(T) {
    for (std::size_t row = 0; row < to.size(); ++row) {
      to[row] = static_cast<double>(elements<T>(rows)[row * stride + element]);
    }
  };
  if (format.type.is_integer() || kind == Kind::boolean) {
    Numbers wide(to.size() * stride);
    widen(format.type, rows, wide.data());
    rows = std::as_bytes(std::span(wide));
    return kind == Kind::integer ? as(std::int64_t()) : as(std::uint64_t());
  }
  if (kind == Kind::opaque) return as(BFloat16());
  if (bytes == 2) return as(Float16());
  return bytes == 4 ? as(float()) : as(double());
}

std::size_t first_outside(std::span<const std::int64_t> ids, std::uint64_t count) {
  std::size_t place = 0;
  while (place < ids.size() && static_cast<std::uint64_t>(ids[place]) < count) ++place;
  return place;
}

}  // namespace rondo::graph::detail
