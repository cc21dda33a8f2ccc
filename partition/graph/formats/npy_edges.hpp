#pragma once
#include <rondo/partition/graph/columns/npy_column.hpp>
#include <rondo/partition/graph/formats/table_writer.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>

namespace rondo::graph::detail {

/// Reads edges from `.npy` files of integers, each 2 x E or E x 2. Calls may block.
class NpyEdges {
 public:
  /// Throws `Code::bad_input` if a file is anything else.
  NpyEdges(const std::vector<std::string>& paths, const std::vector<Naming>& namings,
           const std::filesystem::path& scratch);

  std::int64_t edges() const noexcept { return shards_.total(); }
  /// Takes in some of them. After a misfit it does nothing.
  void read(std::int64_t first, std::int64_t count);
  FileTable finish();

 private:
  void read_from(int file, std::int64_t first, std::int64_t count);

  std::vector<std::string> paths_;
  /// As if each file were E x 2.
  std::vector<NpyContents> headers_;
  RangeBook shards_;
  TableWriter writer_;
  FileTable table_;
  ByteVector bytes_;
  ByteVector wide_;
};

}  // namespace rondo::graph::detail
