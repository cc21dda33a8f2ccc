#pragma once
#include <rondo/partition/graph/formats/text/row_reader.hpp>
#include <rondo/partition/graph/input.hpp>

namespace rondo::graph::detail {

/// What is wanted from a table of text.
struct TableSpec {
  /// Whether a row is an edge, with two keys, or a node, with one or none.
  bool of_edges = true;
  /// Whether a table of nodes has no key, however wide it is.
  bool in_id_order = false;
  TextOptions text;
  /// The user's choices. What is empty or unset is detected.
  std::array<std::string, 2> key_columns;
  std::optional<Columns> value_columns;
  /// Columns that are not to be detected as values.
  Columns taken;
  /// Whether values are int64, or else float64, and what messages call them.
  bool integers = false;
  std::string values_are = "features";
  /// Whether one column of words may stand for the values.
  bool may_name_classes = false;
};

/// One of a file's first rows that hold something, and the byte and line at which it ends.
struct Sampled : RowOf<std::string> {
  std::uint64_t end = 0;
  std::int64_t line = 0;
  bool gap_after = false;
};

/// What most of a column's first rows hold, apart from missing values.
enum class Content : std::uint8_t { nothing, integers, reals, dates, words };
constexpr bool is_numeric(Content is) { return is == Content::integers || is == Content::reals; }

/// Where in a file its table is, and how that is cut into columns.
struct Layout {
  char separator = kBlanks;
  /// The last row above the table. Its fields are the labels, or none if it is no header.
  Sampled top;
  /// Whether a line that is no header suggests that the ends are not in the first columns.
  bool doubtful = false;
  /// The first rows, and an entry for each column.
  std::vector<Sampled> body;
  std::vector<Content> contents;
  /// How many fields a row must have, empty or not.
  std::size_t least_width = 0;
  /// The edges that the first row counts, if it reads as "NODES EDGES".
  std::int64_t counted = -1;

  bool labelled() const { return !top.fields.empty(); }
};

/// `known` has the labels of a fellow shard. Throws `Code::bad_input` if the first row could be a
/// header or not.
Layout detect_layout(const TextFile& file, const TableSpec& spec, Columns known);

}  // namespace rondo::graph::detail
