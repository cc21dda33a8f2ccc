#pragma once
#include <rondo/partition/graph/options.hpp>
#include <rondo/partition/graph/text/rows.hpp>

#include <array>
#include <string>

namespace rondo::graph::detail {

/// How one text file lays out its edges.
struct Dialect {
  char separator = kBlanks;
  /// The columns of the source and the destination, from 0.
  std::array<std::size_t, 2> ends{0, 1};
  /// How many columns the first edge has. 0 if the file has no edge.
  std::size_t columns = 0;
  /// The names of the columns. Empty if there is no header.
  std::vector<std::string> header;
  /// The first byte after the header and any titles, and the number of lines before it.
  std::uint64_t body_offset = 0;
  std::int64_t lines_before_body = 0;
  /// All this in words, for the user.
  std::string description;

  bool uses_first_columns() const { return ends[0] == 0 && ends[1] == 1; }
};

/// Works out a file's dialect from its first rows. Throws `Code::bad_input` if the file is not a
/// text edge list, or could be read in two ways.
Dialect detect_dialect(const File& file, const TextOptions& options);

/// The columns that `labels` call source and destination, if they use the customary words.
std::optional<std::array<std::size_t, 2>> labelled_ends(std::span<const std::string> labels);

}  // namespace rondo::graph::detail
