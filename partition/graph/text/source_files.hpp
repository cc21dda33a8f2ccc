#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/text/matrix_market.hpp>

namespace rondo::graph::detail {

/// Files laid end to end, so that one offset names any byte of any of them.
struct SourceFiles {
  /// Looks at the start of each. Throws `Code::bad_input` if one cannot be read, or
  /// is `.npy` among text.
  explicit SourceFiles(std::vector<std::string> files);

  /// Where the share of a rank starts. A gzipped file is never divided.
  std::int64_t share_begin(int rank, int ranks) const;
  /// The first path, and how many more there are.
  std::string words() const;

  std::vector<std::string> paths;
  /// Each file is a part.
  RangeBook bytes;
  bool npy = false;
  std::vector<bool> gzipped;
  std::vector<std::optional<MatrixHeader>> matrices;
};

}  // namespace rondo::graph::detail
