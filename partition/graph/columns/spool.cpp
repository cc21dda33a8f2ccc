#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/columns/spool.hpp>

#include <algorithm>

namespace rondo::graph::detail {

Spool::Extent Spool::put(ByteView bytes) {
  if (!file_) file_ = File::scratch(folder_);
  file_->write(size_, bytes);
  return {std::exchange(size_, size_ + bytes.size()), bytes.size()};
}

void Spool::get(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (file_) file_->read(offset, bytes);
}

ByteVector Spool::get(Extent extent) const {
  ByteVector bytes(extent.bytes);
  get(extent.offset, bytes);
  return bytes;
}

SpooledColumn::SpooledColumn(SpoolPtr spool, RowFormat format)
    : GrowingColumn(std::move(format)),
      spool_(std::move(spool)),
      block_rows_(std::max<std::int64_t>(1, kBlockRows * 8 / std::max(row_bytes(), 1UL))) {}

void SpooledColumn::append(ByteView bytes, std::int64_t rows) {
  const std::size_t block_bytes = block_rows_ * row_bytes();
  rows_ += rows;
  while (!bytes.empty()) {
    const ByteView some = bytes.first(std::min(bytes.size(), block_bytes - open_.size()));
    bytes = bytes.subspan(some.size());
    if (some.size() == block_bytes) {
      put(some);
      continue;
    }
    open_.insert(open_.end(), some.begin(), some.end());
    if (open_.size() < block_bytes) continue;
    put(open_);
    open_.clear();
  }
}

void SpooledColumn::close() {
  if (!open_.empty()) put(open_);
  open_ = ByteVector();
  narrow_ = ByteVector();
}

void SpooledColumn::put(ByteView block) {
  if (format() != RowFormat()) return blocks_.push_back({spool_->put(block).offset, false});
  const auto ids = elements<std::int64_t>(block);
  std::int64_t lowest = ids.front();
  std::int64_t highest = lowest;
  for (const std::int64_t id : ids) {
    lowest = std::min(lowest, id);
    highest = std::max(highest, id);
  }
  lowest_ = std::min(lowest_, lowest);
  highest_ = std::max(highest_, highest);
  const bool narrow = lowest >= 0 && highest <= UINT32_MAX;
  if (narrow) {
    const auto halves = room_in(narrow_, block.size() / 2);
    narrow_ids(ids, halves.data());
    block = halves;
  }
  blocks_.push_back({spool_->put(block).offset, narrow});
}

ByteView SpooledColumn::read(std::int64_t first, std::int64_t count, ByteVector& buffer) {
  const std::size_t width = row_bytes();
  const auto all = room_in(buffer, count * width);
  for (std::int64_t done = 0; done < count && width > 0;) {
    const Block& block = blocks_[(first + done) / block_rows_];
    const std::int64_t skipped = (first + done) % block_rows_;
    const std::int64_t rows = std::min(count - done, block_rows_ - skipped);
    const auto to = all.subspan(done * width, rows * width);
    if (block.narrow) {
      const auto halves = room_in(narrow_, to.size() / 2);
      spool_->get(block.offset + skipped * width / 2, halves);
      widen_ids(halves, reinterpret_cast<std::int64_t*>(to.data()));
    } else {
      spool_->get(block.offset + skipped * width, to);
    }
    done += rows;
  }
  return all;
}

}  // namespace rondo::graph::detail
