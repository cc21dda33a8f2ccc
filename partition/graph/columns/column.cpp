#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/columns/rows.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::graph::detail {
namespace {

/// A column that is nothing but its way of reading.
class DerivedColumn final : public Column {
 public:
  using Reader = std::function<ByteView(std::int64_t, std::int64_t, ByteVector&)>;
  DerivedColumn(RowFormat format, std::int64_t rows, Reader reader)
      : Column(std::move(format), rows), reader_(std::move(reader)) {}

  ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) override {
    return reader_(first, count, buffer);
  }

 private:
  Reader reader_;
};

class CheckedColumn final : public Column {
 public:
  using Refusal = std::function<void(std::int64_t, std::int64_t)>;
  CheckedColumn(ColumnPtr ids, std::uint64_t limit, Refusal refuse)
      : Column({}, ids->rows()), ids_(std::move(ids)), limit_(limit), refuse_(std::move(refuse)) {}

  ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) override {
    const auto some = ids_->ids(first, count, buffer);
    if (highest_of(some) >= limit_) {
      const std::size_t bad = first_outside(some, limit_);
      refuse_(first + static_cast<std::int64_t>(bad), some[bad]);
    }
    return std::as_bytes(some);
  }
  void release(std::int64_t first, std::int64_t count, PageRecycler& pages) override {
    ids_->release(first, count, pages);
  }

 private:
  ColumnPtr ids_;
  std::uint64_t limit_;
  Refusal refuse_;
};

ColumnPtr derived(const RowFormat& format, std::int64_t rows, DerivedColumn::Reader reader) {
  return std::make_shared<DerivedColumn>(format, rows, std::move(reader));
}

ByteView to_float32(ByteView from, ByteVector& buffer) {
  const auto reals = elements<double>(from);
  const auto to = room_in<float>(buffer, reals.size());
  for (std::size_t i = 0; i < reals.size(); ++i) to[i] = static_cast<float>(reals[i]);
  return std::as_bytes(to);
}

}  // namespace

void GrowingColumn::append(const Array& rows) {
  if (rows.type() == format().type) return append(rows.bytes(), rows.rows());
  Numbers wide;
  for (std::int64_t first = 0; first < rows.rows(); first += kBlockRows) {
    const Array block = rows.slice(first, std::min(kBlockRows, rows.rows() - first));
    wide.resize(block.rows());
    widen(block.type(), block.bytes(), wide.data());
    append(std::as_bytes(std::span(wide)), block.rows());
  }
}

ColumnPtr computed(RowFormat format, std::int64_t rows,
                   std::function<void(std::int64_t, std::span<std::byte>)> fill) {
  return derived(format, rows,
                 [width = format.bytes(), fill = std::move(fill)](
                     std::int64_t first, std::int64_t count, ByteVector& buffer) -> ByteView {
                   const auto bytes = room_in(buffer, count * width);
                   fill(first, bytes);
                   return bytes;
                 });
}

ColumnPtr counting(std::int64_t first, std::int64_t rows) {
  return derived({}, rows, [first](std::int64_t row, std::int64_t count, ByteVector& buffer) {
    const auto ids = room_in<std::int64_t>(buffer, count);
    std::iota(ids.begin(), ids.end(), first + row);
    return std::as_bytes(ids);
  });
}

ColumnPtr slice_of(ColumnPtr whole, std::int64_t first, std::int64_t rows) {
  return derived(whole->format(), rows,
                 [whole, first](std::int64_t row, std::int64_t count, ByteVector& buffer) {
                   return whole->read(first + row, count, buffer);
                 });
}

ColumnPtr checked(ColumnPtr ids, std::uint64_t limit, CheckedColumn::Refusal refuse) {
  return std::make_shared<CheckedColumn>(std::move(ids), limit, std::move(refuse));
}

ColumnPtr converted(ColumnPtr from, RowFormat format) {
  return derived(format, from->rows(),
                 [from, type = format.type, raw = ByteVector()](
                     std::int64_t first, std::int64_t count, ByteVector& buffer) mutable {
                   if (from->format().type == type) return from->read(first, count, buffer);
                   const ByteView bytes = from->read(first, count, raw);
                   if (!from->format().type.is_integer()) return to_float32(bytes, buffer);
                   const auto ids = room_in<std::int64_t>(buffer, count);
                   widen(from->format().type, bytes, ids.data());
                   return std::as_bytes(ids);
                 });
}

}  // namespace rondo::graph::detail
