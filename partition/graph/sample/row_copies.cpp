#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/sample/row_copies.hpp>

namespace rondo::graph::detail {
namespace {

/// Copies the row of `ids[i]` to row `place(i)`. Rows lie anywhere, so they are fetched ahead.
template <class Place>
void copy_scattered(const Array& array, std::int64_t first, std::span<const std::int64_t> ids,
                    std::byte* to, Place place) {
  constexpr std::size_t kLine = 64;
  constexpr std::size_t kAhead = 8;
  const std::size_t width = array.row_bytes();
  const std::size_t fetched = std::min(width, 8 * kLine);
  const std::byte* const rows = array.bytes().data();
  for (std::size_t i = 0; i < ids.size(); ++i) {
    for (std::size_t at = 0; at < fetched && i + kAhead < ids.size(); at += kLine) {
      __builtin_prefetch(rows + (ids[i + kAhead] - first) * width + at);
    }
    copy_row(to + place(i) * width, rows + (ids[i] - first) * width, width);
  }
}

}  // namespace

void copy_own_rows(const RowSet& set, const Wanted& wanted, std::span<const Array> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    copy_scattered(set.held.at(wanted.part)[i], set.book.begin(wanted.part), wanted.ids,
                   writable(outputs[i]).data(), [&](std::size_t id) { return wanted.rows[id]; });
  }
}

ByteVector pack_rows(const RowSet& set, int part, std::span<const std::int64_t> ids) {
  ByteVector packed(ids.size() * set.row_bytes);
  std::byte* next = packed.data();
  for (const Array& array : set.held.at(part)) {
    copy_scattered(array, set.book.begin(part), ids, next, std::identity());
    next += ids.size() * array.row_bytes();
  }
  return packed;
}

void unpack_rows(ByteView packed, std::span<const std::int64_t> rows,
                 std::span<const Array> outputs) {
  for (const Array& output : outputs) {
    scatter_rows(packed.data(), output.row_bytes(), rows, writable(output).data());
    packed = packed.subspan(rows.size() * output.row_bytes());
  }
}

void copy_repeats(const Routing& routing, std::span<const Array> outputs) {
  for (const Array& output : outputs) {
    std::byte* const rows = writable(output).data();
    const std::size_t width = output.row_bytes();
    for (const auto& [row, first] : routing.repeats) {
      copy_row(rows + row * width, rows + first * width, width);
    }
  }
}

}  // namespace rondo::graph::detail
