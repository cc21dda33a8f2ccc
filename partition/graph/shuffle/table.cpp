#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/shuffle/table.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::graph::detail {
namespace {

/// Up to here, a pass with no branch for each part beats one search for each row.
constexpr int kFewParts = 6;

void count_by_part(std::span<const NodeId> ids, const RangeBook& book, std::int64_t* counts) {
  if (book.parts() > kFewParts) {
    for (const NodeId id : ids) ++counts[book.owner(id)];
    return;
  }
  std::int64_t left = std::ssize(ids);
  for (int part = 0; part + 1 < book.parts(); ++part) {
    const std::int64_t inside = count_inside(ids, book.begin(part), book.end(part));
    counts[part] += inside;
    left -= inside;
  }
  counts[book.parts() - 1] += left;
}

}  // namespace

Table::Table(std::vector<ColumnPtr> columns, std::size_t key, std::size_t sent, bool mirrored)
    : columns_(std::move(columns)),
      key_(key),
      mirrored_(mirrored),
      loaded_(columns_.size()),
      buffers_(columns_.size()),
      doubled_(columns_.size()) {
  for (std::size_t i = 0; i < sent; ++i)
    row_bytes_ += widths_.emplace_back(columns_[i]->row_bytes());
}

void Table::load(std::int64_t first, std::int64_t count, std::size_t columns) {
  for (std::size_t i = 0; i < columns; ++i)
    loaded_[i] = columns_[i]->read(first, count, buffers_[i]);
  if (mirrored_) mirror(count, columns);
}

void Table::mirror(std::int64_t count, std::size_t columns) {
  const auto sources = elements<NodeId>(loaded_[0]);
  const auto destinations = elements<NodeId>(loaded_[1]);
  const auto from = room_in<NodeId>(doubled_[0], 2 * count);
  const auto to = room_in<NodeId>(doubled_[1], 2 * count);
  const auto picks = room_in<std::int64_t>(picks_, 2 * count);
  std::size_t rows = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    from[rows] = to[rows + 1] = sources[i];
    to[rows] = from[rows + 1] = destinations[i];
    picks[rows] = picks[rows + 1] = i;
    rows += sources[i] == destinations[i] ? 1 : 2;
  }
  loaded_[0] = std::as_bytes(from.first(rows));
  loaded_[1] = std::as_bytes(to.first(rows));
  for (std::size_t i = 2; i < columns; ++i) {
    const auto copies = room_in(doubled_[i], rows * widths_[i]);
    gather_rows(loaded_[i].data(), widths_[i], picks.first(rows), 0, copies.data());
    loaded_[i] = copies;
  }
}

std::span<const NodeId> Table::keys(std::int64_t first, std::int64_t count) {
  if (!mirrored_) return columns_[key_]->ids(first, count, buffers_[key_]);
  load(first, count, 2);
  return elements<NodeId>(loaded_[key_]);
}

void Table::count(std::int64_t first, std::int64_t count, const RangeBook& book, Numbers& by_part) {
  count_by_part(keys(first, count), book, by_part.data());
}

void Table::split(std::int64_t first, std::int64_t count, const RangeBook& book) {
  load(first, count, columns_.size());
  const auto ids = elements<NodeId>(loaded_[key_]);
  book_ = &book;
  starts_.assign(book.parts() + 1, 0);
  if (book.parts() > kFewParts) {
    std::int64_t* const order = room_in<std::int64_t>(order_, ids.size()).data();
    count_by_part(ids, book, starts_.data());
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::int64_t i = std::ssize(ids); i-- > 0;) order[--starts_[book.owner(ids[i])]] = i;
    return;
  }
  count_by_part(ids, book, &starts_[1]);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  if (std::ranges::all_of(widths_, [&](std::size_t width) { return selects(width); })) return;
  const auto places = room_in<std::int64_t>(wide_, ids.size());
  std::iota(places.begin(), places.end(), 0);
  const auto order = room_in<std::int64_t>(order_, ids.size());
  for (int part = 0; part < book.parts(); ++part) {
    select_inside(ids, book.begin(part), book.end(part), std::as_bytes(places).data(),
                  std::as_writable_bytes(order.subspan(starts_[part], rows_for(part))));
  }
}

bool Table::selects(std::size_t width) const {
  return book_->parts() <= kFewParts && width == sizeof(NodeId);
}

void Table::pack(int part, std::size_t column, std::byte* to) const {
  if (selects(widths_[column])) {
    return select_inside(elements<NodeId>(loaded_[key_]), book_->begin(part), book_->end(part),
                         loaded_[column].data(), {to, rows_for(part) * widths_[column]});
  }
  const auto rows = elements<std::int64_t>(order_).subspan(starts_[part], rows_for(part));
  gather_rows(loaded_[column].data(), widths_[column], rows, 0, to);
}

ByteVector Table::encode(int part) {
  const std::size_t rows = rows_for(part);
  ByteVector bytes(rows * travelling_bytes());
  std::byte* to = bytes.data();
  for (std::size_t column = 0; column < widths_.size(); ++column) {
    if (column < narrow_) {
      const auto ids = room_in<NodeId>(wide_, rows);
      pack(part, column, wide_.data());
      narrow_ids(ids, to);
    } else {
      pack(part, column, to);
    }
    to += rows * travelling_width(column);
  }
  return bytes;
}

void Table::release(std::int64_t first, std::int64_t count, PageRecycler& pages) {
  for (const ColumnPtr& column : columns_) column->release(first, count, pages);
}

void Table::free_buffers() {
  for (ByteVector& buffer : buffers_) buffer = ByteVector();
  for (ByteVector& buffer : doubled_) buffer = ByteVector();
  picks_ = ByteVector();
  order_ = ByteVector();
  wide_ = ByteVector();
}

std::vector<Numbers> places_by_owner(const RangeBook& book, std::span<const NodeId> ids) {
  std::vector<Numbers> places(book.parts());
  for (std::int64_t i = 0; i < std::ssize(ids); ++i) places[book.owner(ids[i])].push_back(i);
  return places;
}

void count_in_windows(std::span<const NodeId> ids, const Numbers& windows, int bits, int split,
                      Numbers& counts) {
  const std::int64_t mask = (std::int64_t{1} << split) - 1;
  for (const NodeId id : ids) {
    const auto window = std::lower_bound(windows.begin(), windows.end(), id >> bits);
    if (window == windows.end() || *window != id >> bits) continue;
    ++counts[((window - windows.begin()) << split) + ((id >> (bits - split)) & mask)];
  }
}

}  // namespace rondo::graph::detail
