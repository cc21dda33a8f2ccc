#pragma once
#include <rondo/partition/graph/text/text_file.hpp>

#include <array>
#include <optional>

namespace rondo::graph::detail {

/// What a Matrix Market file says before its entries.
struct MatrixHeader {
  /// Its rows, then its columns.
  std::array<std::int64_t, 2> extents{};
  std::int64_t entries = 0;
  /// How many numbers an entry has: none for a pattern, and two if it is complex.
  std::size_t values = 0;
  /// Whether each entry off the diagonal stands for its mirror image too, whose numbers are its own
  /// times these.
  bool symmetric = false;
  std::array<double, 2> mirror_signs{1, 1};
  /// The line that gives the sizes, and the first byte after it.
  std::int64_t line = 0;
  std::uint64_t body_offset = 0;
  /// Such as "real symmetric".
  std::string words;
};

/// Nothing if the file has no such banner. Throws `Code::bad_input` if what follows is no sparse
/// matrix.
std::optional<MatrixHeader> read_matrix_header(const TextFile& file);

}  // namespace rondo::graph::detail
