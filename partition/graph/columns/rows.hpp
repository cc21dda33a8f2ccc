#pragma once
// The loops that touch every row. They work on bytes, so no numeric type needs code of its own.
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/partition/graph/columns/ids.hpp>

#include <cstring>

namespace rondo::graph::detail {

/// `memcpy`, but with no call for the commonest width.
inline void copy_row(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes == sizeof(std::int64_t)) {
    std::memcpy(to, from, sizeof(std::int64_t));
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

/// Row i of `to` becomes row `picks[i] - first` of `from`.
void gather_rows(const std::byte* from, std::size_t row_bytes, std::span<const std::int64_t> picks,
                 std::int64_t first, std::byte* to);
/// Row `places[i]` of `to` becomes row i of `from`.
void scatter_rows(const std::byte* from, std::size_t row_bytes,
                  std::span<const std::int64_t> places, std::byte* to);
/// Moves row i of each array to row `ids[i] - first`, in place. Those must be all rows, once each.
/// It leaves `ids` sorted.
void sort_rows(std::span<const Array> arrays, std::span<std::int64_t> ids, std::int64_t first);

/// Integers of any type as int64. Those of uint64 keep their bits.
void widen(DType type, ByteView from, std::int64_t* to);

bool is_real(DType type);
/// Number `element` of each row, as a double. Throws `Code::bad_input` if it is no real number.
void to_reals(const RowFormat& format, ByteView rows, std::size_t element, std::span<double> to);

/// The place of the first id that is not from 0 to `count - 1`, or the number of ids.
std::size_t first_outside(std::span<const std::int64_t> ids, std::uint64_t count);

}  // namespace rondo::graph::detail
