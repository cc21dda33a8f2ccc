#pragma once
#include <rondo/partition/graph/columns/format.hpp>

#include <functional>

namespace rondo::graph::detail {

class PageRecycler;

/// About how many ids are handled at once: few enough to stay in the cache between steps.
inline constexpr std::int64_t kBlockRows = 16384;

/// One rank's rows of one array, which can be read once for each pass, wherever they lie. Calls may
/// block.
class Column {
 public:
  explicit Column(RowFormat format, std::int64_t rows = 0)
      : rows_(rows), format_(std::move(format)), row_bytes_(format_.bytes()) {}
  virtual ~Column() = default;

  const RowFormat& format() const noexcept { return format_; }
  std::size_t row_bytes() const noexcept { return row_bytes_; }
  std::int64_t rows() const noexcept { return rows_; }

  /// At least one row. The result may lie in `buffer`.
  virtual ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) = 0;
  /// The same for a column of int64.
  std::span<const std::int64_t> ids(std::int64_t first, std::int64_t count, ByteVector& buffer) {
    return elements<std::int64_t>(read(first, count, buffer));
  }
  /// Says that these rows will not be read again.
  virtual void release(std::int64_t /*first*/, std::int64_t /*count*/, PageRecycler& /*pages*/) {}

 protected:
  std::int64_t rows_;

 private:
  RowFormat format_;
  std::size_t row_bytes_;
};

using ColumnPtr = std::shared_ptr<Column>;

/// A column that is filled from start to end, and read once it is closed.
class GrowingColumn : public Column {
 public:
  using Column::Column;
  /// Copies the rows. A column of ids takes any type of integer.
  void append(const Array& rows);
  virtual void append(ByteView bytes, std::int64_t rows) = 0;
  virtual void close() {}
};

/// A column whose rows `fill(first, bytes)` works out each time.
ColumnPtr computed(RowFormat format, std::int64_t rows,
                   std::function<void(std::int64_t, std::span<std::byte>)> fill);
/// What `change` makes of each number in a column of int64.
template <class Change>
ColumnPtr transformed(const ColumnPtr& from, Change change) {
  return computed({}, from->rows(), [=](std::int64_t first, std::span<std::byte> bytes) {
    ByteVector buffer;
    auto* to = reinterpret_cast<std::int64_t*>(bytes.data());
    for (const std::int64_t number : from->ids(first, bytes.size() / sizeof *to, buffer)) {
      *to++ = change(number);
    }
  });
}
/// The ids from `first` on.
ColumnPtr counting(std::int64_t first, std::int64_t rows);
/// Releasing its rows leaves those of `whole` as they are.
ColumnPtr slice_of(ColumnPtr whole, std::int64_t first, std::int64_t rows);
/// A column of ids that are checked as they are read, which spares a pass over memory. For one that
/// is not from 0 to `limit - 1`, it calls `refuse(row, id)`, which throws.
ColumnPtr checked(ColumnPtr ids, std::uint64_t limit,
                  std::function<void(std::int64_t, std::int64_t)> refuse);
/// A column with another shape, or of float64 as float32, or of any integers as int64.
ColumnPtr converted(ColumnPtr from, RowFormat format);

}  // namespace rondo::graph::detail
