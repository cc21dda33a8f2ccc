#include <rondo/partition/graph/columns/held.hpp>
#include <rondo/partition/graph/columns/pages.hpp>
#include <rondo/partition/graph/columns/rows.hpp>

#include <algorithm>

namespace rondo::graph::detail {

void HeldColumn::protect_shared(std::vector<Array*> arrays) {
  const auto same_keeper = [](const Array* a, const Array* b) {
    return !a->keeper_.owner_before(b->keeper_) && !b->keeper_.owner_before(a->keeper_);
  };
  std::sort(arrays.begin(), arrays.end(), [&](const Array* a, const Array* b) {
    return same_keeper(a, b) ? std::less()(a->data_, b->data_)
                             : a->keeper_.owner_before(b->keeper_);
  });
  for (std::size_t first = 0, end = 0; first < arrays.size(); first = end) {
    bool apart = true;
    for (end = first + 1; end < arrays.size() && same_keeper(arrays[first], arrays[end]); ++end) {
      const ByteView before = arrays[end - 1]->bytes();
      apart = apart && before.data() + before.size() <= arrays[end]->data_;
    }
    if (apart && std::cmp_equal(arrays[first]->keeper_.use_count(), end - first)) continue;
    for (std::size_t i = first; i < end; ++i) arrays[i]->moved_in_ = false;
  }
}

void HeldColumn::keep(Array rows) {
  const std::int64_t count = rows.rows();
  if (count > 0) pieces_.push_back({std::move(rows), rows_, rows_ + count});
  rows_ += count;
}

void HeldColumn::append(ByteView bytes, std::int64_t rows) {
  // Blocks grow with the column, so that a small one stays small.
  constexpr std::size_t kLargestBlock = std::size_t{8} << 20;
  const std::size_t width = row_bytes();
  while (rows > 0) {
    if (pieces_.empty() || rows_ == pieces_.back().begin + pieces_.back().array.rows()) {
      const auto most = static_cast<std::int64_t>(kLargestBlock / (width + 1) + 1);
      pieces_.push_back({allocate(format(), std::min(rows_ + rows, most)), rows_, rows_});
    }
    Piece& last = pieces_.back();
    const std::int64_t held = last.end - last.begin;
    const std::int64_t count = std::min(rows, last.array.rows() - held);
    copy_row(claim(last.array, held * width, count * width), bytes.data(), count * width);
    bytes = bytes.subspan(count * width);
    rows -= count;
    last.end = rows_ += count;
  }
}

HeldColumn::Piece& HeldColumn::piece_with(std::int64_t row) {
  return *std::partition_point(pieces_.begin(), pieces_.end(),
                               [row](const Piece& piece) { return piece.end <= row; });
}

ByteView HeldColumn::read(std::int64_t first, std::int64_t count, ByteVector& buffer) {
  for (std::int64_t done = 0; done < count;) {
    const Piece& piece = piece_with(first + done);
    const std::int64_t rows = std::min(count - done, piece.end - first - done);
    const std::size_t width = piece.array.row_bytes();
    const ByteView bytes =
        piece.array.bytes().subspan((first + done - piece.begin) * width, rows * width);
    const bool as_it_lies = piece.array.type() == format().type;
    if (as_it_lies && rows == count) return bytes;
    if (as_it_lies) {
      copy_row(room_in(buffer, count * width).data() + done * width, bytes.data(), bytes.size());
    } else {
      widen(piece.array.type(), bytes, &room_in<std::int64_t>(buffer, count)[done]);
    }
    done += rows;
  }
  return room_in(buffer, count * row_bytes());
}

void HeldColumn::release(std::int64_t first, std::int64_t count, PageRecycler& pages) {
  for (const std::int64_t end = first + count; first < end;) {
    Piece& piece = piece_with(first);
    const std::int64_t rows = std::min(end, piece.end) - first;
    if (piece.array.moved_in_) {
      ByteView used = piece.array.slice(first - piece.begin, rows).bytes();
      if (piece.used.data() + piece.used.size() == used.data()) {
        used = {piece.used.data(), piece.used.size() + used.size()};
      } else {
        discard_pages(piece.used);
      }
      piece.used = pages.take(used);
    }
    if ((piece.released += rows) == piece.end - piece.begin) {
      discard_pages(piece.used);
      piece.array = {};
    }
    first += rows;
  }
}

}  // namespace rondo::graph::detail
