#pragma once
#include <rondo/partition/graph/formats/text/layout.hpp>
#include <rondo/partition/graph/formats/text/preamble.hpp>

namespace rondo::graph::detail {

/// A file's layout, and what its columns mean.
struct Dialect : Layout {
  Preamble preamble;
  /// The columns, from 0, of the names of nodes and of the numbers to keep.
  std::vector<std::size_t> keys;
  std::vector<std::size_t> values;
  /// Columns that are left out though they show no text, and so may hold no number.
  std::vector<std::size_t> unused;
  /// Whether the one column of values holds the names of classes.
  bool names_classes = false;
  /// '.' or ',', or 0 if the first rows do not show it.
  char decimal = 0;
  /// All this in words, for the user.
  std::string description;
};

/// Works out a file's dialect from its first rows. It has the same columns as `model`, the dialect
/// of the first of its shards, if that has any. Throws `Code::bad_input` unless the meaning is
/// sure.
Dialect detect_dialect(const TextFile& file, const Preamble& preamble, const TableSpec& spec,
                       const Dialect& model);

}  // namespace rondo::graph::detail
