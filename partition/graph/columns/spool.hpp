#pragma once
#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/columns/file.hpp>

#include <optional>

namespace rondo::graph::detail {

/// Keeps on disk what a later pass needs, so that memory does not grow with the input. Every call
/// blocks.
class Spool {
 public:
  /// Where something was put.
  struct Extent {
    std::uint64_t offset = 0;
    std::size_t bytes = 0;
  };

  /// The scratch file is made in `folder`, when there is first something to keep.
  explicit Spool(std::filesystem::path folder) : folder_(std::move(folder)) {}

  Extent put(ByteView bytes);
  void get(std::uint64_t offset, std::span<std::byte> bytes) const;
  ByteVector get(Extent extent) const;

 private:
  std::filesystem::path folder_;
  std::optional<File> file_;
  std::uint64_t size_ = 0;
};

using SpoolPtr = std::shared_ptr<Spool>;

/// Rows in a spool. A block of ids is kept in 32 bits each if they fit, as most do.
class SpooledColumn final : public GrowingColumn {
 public:
  using GrowingColumn::append;
  explicit SpooledColumn(SpoolPtr spool, RowFormat format = {});

  void append(ByteView bytes, std::int64_t rows) override;
  void close() override;
  ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) override;

  /// The least and the greatest of a column of ids. With no rows, `lowest() > highest()`.
  std::int64_t lowest() const noexcept { return lowest_; }
  std::int64_t highest() const noexcept { return highest_; }

 private:
  struct Block {
    std::uint64_t offset = 0;
    bool narrow = false;
  };
  void put(ByteView block);

  SpoolPtr spool_;
  std::int64_t block_rows_;
  std::vector<Block> blocks_;
  ByteVector open_;
  ByteVector narrow_;
  std::int64_t lowest_ = INT64_MAX;
  std::int64_t highest_ = INT64_MIN;
};

}  // namespace rondo::graph::detail
