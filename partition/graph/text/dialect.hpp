#pragma once
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/text/matrix_market.hpp>
#include <rondo/partition/graph/text/row_reader.hpp>

namespace rondo::graph::detail {

/// What is wanted from a table of text.
struct TableSpec {
  /// Whether a row is an edge, with two keys, or a node, with one or none.
  bool of_edges = true;
  /// Whether sources and destinations are of different types.
  bool two_sided = false;
  /// Whether a table of nodes has no key, however wide it is.
  bool in_id_order = false;
  TextOptions text;
  /// The user's choices. What is empty or unset is detected.
  std::array<std::string, 2> key_columns;
  std::optional<Columns> value_columns;
  /// Columns that are not to be detected as values.
  Columns taken;
  /// For messages.
  std::string values_are = "features";
};

/// How one text file lays out its rows.
struct Dialect {
  char separator = kBlanks;
  /// '.' or ',', or 0 if the first rows do not show it.
  char decimal = 0;
  /// The columns, from 0, of the names of nodes and of the numbers to keep.
  std::vector<std::size_t> keys;
  std::vector<std::size_t> values;
  /// How many columns the first row has. 0 if the file has no row.
  std::size_t columns = 0;
  /// The labels of all columns, and of `values`. Empty if there is no header.
  Columns header;
  Columns value_labels;
  std::optional<MatrixHeader> matrix;
  /// The first byte after the header and any titles, and the number of lines before it.
  std::uint64_t body_offset = 0;
  std::int64_t lines_before_body = 0;
  /// All this in words, for the user.
  std::string description;

  bool uses_first_columns() const {
    return keys.empty() || (keys[0] == 0 && (keys.size() == 1 || keys[1] == 1));
  }
};

/// Works out a file's dialect from its first rows. It has the same values as `model`, the dialect
/// of the first of its shards, if that is given. Throws `Code::bad_input` if the file is no such
/// table, or could be read in two ways.
Dialect detect_dialect(const TextFile& file, const TableSpec& spec, const Dialect* model);

}  // namespace rondo::graph::detail
