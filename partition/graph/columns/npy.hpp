#pragma once
#include <rondo/partition/graph/columns/file.hpp>
#include <rondo/partition/graph/columns/format.hpp>

namespace rondo::graph::detail {

/// What a `.npy` file holds.
struct NpyContents {
  RowFormat format;
  std::int64_t rows = 0;
  bool fortran_order = false;
  bool big_endian = false;
  /// Of the first element.
  std::uint64_t offset = 0;

  /// Such as "2 x 10556 x <i8".
  std::string words() const;
};

/// Throws `Code::bad_input` unless the file is an array of numbers, and as long as it says.
NpyContents read_npy_header(const File& file);
/// The start of a `.npy` file, version 1.0. It is a multiple of 64 bytes long.
std::string npy_header(const RowFormat& format, std::int64_t rows);
/// Maps a file that starts so. Throws `Code::bad_input` for any other.
Array map_npy(const File& file, bool writable = false);

}  // namespace rondo::graph::detail
