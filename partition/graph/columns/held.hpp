#pragma once
#include <rondo/partition/graph/columns/column.hpp>

namespace rondo::graph::detail {

/// Rows in memory: the caller's arrays as they are, or copies in blocks. Both are freed as they are
/// released.
class HeldColumn final : public GrowingColumn {
 public:
  using GrowingColumn::append;
  using GrowingColumn::GrowingColumn;

  /// Takes back the gift of those arrays whose memory somebody else holds, or another of them also
  /// covers. Call it on all of an input's arrays before any is kept.
  static void protect_shared(std::vector<Array*> arrays);

  /// Appends without a copy. A column of ids takes any type of integer.
  void keep(Array rows);
  void append(ByteView bytes, std::int64_t rows) override;

  ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) override;
  void release(std::int64_t first, std::int64_t count, PageRecycler& pages) override;

 private:
  struct Piece {
    Array array;  // A block may have room for more rows than it holds.
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::int64_t released = 0;
    ByteView used;  // Released, but still in memory.
  };
  Piece& piece_with(std::int64_t row);

  std::vector<Piece> pieces_;
};

}  // namespace rondo::graph::detail
