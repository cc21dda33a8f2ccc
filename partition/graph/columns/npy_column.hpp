#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/columns/column.hpp>
#include <rondo/partition/graph/columns/npy.hpp>

#include <optional>

namespace rondo::graph::detail {

/// All rows of some `.npy` files laid end to end, in C order and little-endian whatever the files'
/// own. It reads only the rows that it is asked for.
class NpyColumn final : public Column {
 public:
  /// Throws `Code::bad_input` if the files' rows differ in type or width.
  NpyColumn(std::vector<std::string> paths, std::vector<NpyContents> headers);
  static std::shared_ptr<NpyColumn> open(const std::vector<std::string>& paths);

  ByteView read(std::int64_t first, std::int64_t count, ByteVector& buffer) override;

 private:
  void read_from(int file, std::int64_t first, std::int64_t count, std::byte* to);

  std::vector<std::string> paths_;
  std::vector<NpyContents> headers_;
  RangeBook shards_;
  std::optional<File> file_;
  ByteVector strip_;
};

}  // namespace rondo::graph::detail
