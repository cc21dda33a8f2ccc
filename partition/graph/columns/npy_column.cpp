#include <rondo/partition/graph/columns/npy_column.hpp>
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::graph::detail {
namespace {

/// The place in C order of what has place `index` in Fortran order.
std::int64_t transposed(std::int64_t index, const Shape& shape) {
  std::int64_t place = 0;
  for (const std::int64_t extent : shape) {
    place = place * extent + index % extent;
    index /= extent;
  }
  return place;
}

void swap_bytes(DType type, std::span<std::byte> bytes) {
  const std::size_t unit = type.kind == DType::Kind::complex ? type.bytes / 2
                           : type.kind == DType::Kind::text  ? sizeof(char32_t)
                                                             : type.bytes;
  for (auto at = bytes.begin(); at != bytes.end(); at += unit) std::reverse(at, at + unit);
}

}  // namespace

NpyColumn::NpyColumn(std::vector<std::string> paths, std::vector<NpyContents> headers)
    : Column(headers.front().format), paths_(std::move(paths)), headers_(std::move(headers)) {
  Numbers sizes;
  for (const NpyContents& header : headers_) {
    if (header.format != format()) {
      throw Error(Code::bad_input,
                  fmt::format("{} has rows of {}, but {} has rows of {}", paths_[sizes.size()],
                              header.format.words(), paths_.front(), format().words()));
    }
    sizes.push_back(header.rows);
  }
  shards_ = RangeBook::of_sizes(sizes);
  rows_ = shards_.total();
}

std::shared_ptr<NpyColumn> NpyColumn::open(const std::vector<std::string>& paths) {
  std::vector<NpyContents> headers;
  for (const std::string& path : paths) headers.push_back(read_npy_header(File::open(path)));
  return std::make_shared<NpyColumn>(paths, std::move(headers));
}

ByteView NpyColumn::read(std::int64_t first, std::int64_t count, ByteVector& buffer) {
  const auto all = room_in(buffer, count * row_bytes());
  for (std::int64_t row = first; row < first + count;) {
    const int file = shards_.owner(row);
    const std::int64_t rows = std::min(first + count, shards_.end(file)) - row;
    read_from(file, row - shards_.begin(file), rows, all.data() + (row - first) * row_bytes());
    row += rows;
  }
  return all;
}

void NpyColumn::read_from(int file, std::int64_t first, std::int64_t count, std::byte* to) {
  if (!file_ || file_->name() != paths_[file]) file_ = File::open(paths_[file]);
  const NpyContents& header = headers_[file];
  const std::size_t width = row_bytes();
  const std::size_t unit = format().type.bytes;
  if (header.fortran_order) {
    const auto strip = room_in(strip_, count * unit);
    for (std::int64_t element = 0; element * unit < width; ++element) {
      file_->read(header.offset + (element * header.rows + first) * unit, strip);
      std::byte* const column = to + transposed(element, format().inner) * unit;
      for (std::int64_t i = 0; i < count; ++i) copy_row(column + i * width, &strip[i * unit], unit);
    }
  } else {
    file_->read(header.offset + first * width, {to, count * width});
  }
  if (header.big_endian) swap_bytes(format().type, {to, count * width});
}

}  // namespace rondo::graph::detail
