#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/column.hpp>

namespace rondo::graph::detail {

/// Columns of equal length, whose rows go to the owners of the ids in one of them. Calls may block.
class Table {
 public:
  /// The first `sent` columns travel. If `mirrored`, the first two are the ends of edges, and each
  /// row that is no loop is followed by a copy with those swapped.
  Table(std::vector<ColumnPtr> columns, std::size_t key, std::size_t sent, bool mirrored = false);

  std::int64_t rows() const { return columns_[key_]->rows(); }
  /// The bytes of a row in each column that travels, and in all of them.
  const std::vector<std::size_t>& widths() const noexcept { return widths_; }
  std::size_t row_bytes() const noexcept { return row_bytes_; }

  /// Says that the first `columns` hold ids below 2^32, which then travel in four bytes each.
  void narrow(std::size_t columns) noexcept { narrow_ = columns; }
  /// As the two above, but in a chunk.
  std::size_t travelling_width(std::size_t column) const {
    return column < narrow_ ? sizeof(std::uint32_t) : widths_[column];
  }
  std::size_t travelling_bytes() const { return row_bytes_ - narrow_ * sizeof(std::uint32_t); }

  /// The ids that decide where these rows go. They last until the next call.
  std::span<const NodeId> keys(std::int64_t first, std::int64_t count);
  /// Adds to `by_part` how many of these rows go to each part.
  void count(std::int64_t first, std::int64_t count, const RangeBook& book, Numbers& by_part);

  /// Loads these rows, and groups them by their parts. Each group keeps its order. `book` must last
  /// while they are used.
  void split(std::int64_t first, std::int64_t count, const RangeBook& book);
  std::size_t rows_for(int part) const { return starts_[part + 1] - starts_[part]; }
  /// Copies one column of a group.
  void pack(int part, std::size_t column, std::byte* to) const;
  /// A group as the bytes of a chunk, column after column.
  ByteVector encode(int part);
  /// Says that these rows will not be read again.
  void release(std::int64_t first, std::int64_t count, PageRecycler& pages);
  /// For while other tables have their turn.
  void free_buffers();

 private:
  void load(std::int64_t first, std::int64_t count, std::size_t columns);
  void mirror(std::int64_t count, std::size_t columns);
  /// Whether a column is picked out by its keys, with no need of `order_`.
  bool selects(std::size_t width) const;

  std::vector<ColumnPtr> columns_;
  std::size_t key_;
  bool mirrored_;
  std::vector<std::size_t> widths_;
  std::size_t row_bytes_ = 0;
  std::size_t narrow_ = 0;

  const RangeBook* book_ = nullptr;
  std::vector<ByteView> loaded_;
  std::vector<ByteVector> buffers_;
  std::vector<ByteVector> doubled_;
  ByteVector picks_;
  ByteVector wide_;
  /// The loaded rows, group after group, and where each group starts.
  ByteVector order_;
  Numbers starts_;
};

/// For each part, the places in `ids` of those that it owns.
std::vector<Numbers> places_by_owner(const RangeBook& book, std::span<const NodeId> ids);

/// Counts ids in equal buckets within some windows. Window w holds the ids whose bits above the
/// lowest `bits` are `windows[w]`, which rise, and has 2^`split` buckets.
void count_in_windows(std::span<const NodeId> ids, const Numbers& windows, int bits, int split,
                      Numbers& counts);

}  // namespace rondo::graph::detail
