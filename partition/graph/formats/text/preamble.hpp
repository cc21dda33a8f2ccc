#pragma once
#include <rondo/partition/graph/formats/text/text_file.hpp>
#include <rondo/partition/graph/options.hpp>

#include <array>

namespace rondo::graph::detail {

/// What a file says of itself before its rows. Of an edge list, that is at most a count.
struct Preamble {
  Format format = Format::edges;
  /// How many edges it states, or -1.
  std::int64_t edges = -1;
  /// How many sources and destinations there are, with names from 1.
  std::array<std::int64_t, 2> nodes{};
  /// How many numbers each edge has, and each node.
  std::size_t edge_values = 0;
  std::size_t node_values = 0;
  /// Whether the graph has the reverse of each edge. A matrix leaves those out: the numbers of an
  /// entry's mirror image are its own times `mirror_signs`.
  bool symmetric = false;
  std::array<int, 2> mirror_signs{1, 1};
  /// The line of sizes, or 0 if the format has none, and the first byte after it.
  std::int64_t line = 0;
  std::uint64_t body_offset = 0;
  /// For the user, such as "Matrix Market, real general".
  std::string words;

  bool rows_are_edges() const { return format == Format::edges || format == Format::matrix_market; }
};

/// `format` is what the file's name or the user says; a banner overrules it. Throws
/// `Code::bad_input` if the file does not start as that format does.
Preamble read_preamble(const TextFile& file, Format format);

}  // namespace rondo::graph::detail
