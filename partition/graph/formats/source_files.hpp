#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/formats/text/preamble.hpp>

namespace rondo::graph::detail {

/// Files laid end to end, so that one offset names any byte of any of them.
struct SourceFiles {
  /// Looks at the start of each. Throws `Code::bad_input` if one cannot be read, is in no format
  /// of ours, or is `.npy` among text. `format` stands for their extensions.
  SourceFiles(std::vector<std::string> files, std::optional<Format> format, bool two_sided);

  /// Where the share of a rank starts.
  std::int64_t share_begin(int rank, int ranks) const;
  /// The first path, and how many more there are.
  std::string words() const;

  std::vector<std::string> paths;
  /// Each file is a part.
  RangeBook bytes;
  bool npy = false;
  /// Whether a file can only be read from its start: it is gzipped, or its rows are no edges.
  std::vector<bool> indivisible;
  std::vector<Preamble> preambles;
};

}  // namespace rondo::graph::detail
