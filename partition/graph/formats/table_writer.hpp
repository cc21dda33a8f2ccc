#pragma once
#include <rondo/partition/graph/ids/key_writer.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>

namespace rondo::graph::detail {

/// Spools one rank's rows of a table, as a reader of files finds them. Calls may block.
struct TableWriter {
  /// There is a key for each of `namings`. `row` is the format of the values.
  TableWriter(const std::vector<Naming>& namings, const RowFormat& row,
              const std::filesystem::path& scratch);

  /// Hands over the columns. The lines of `first_file` were counted from after `lines_skipped`.
  void finish(FileTable& table, int first_file = 0, std::int64_t lines_skipped = 0);

  std::vector<KeyWriter> keys;
  /// Null if a row has none.
  std::shared_ptr<SpooledColumn> values;
  /// For a table of nodes with ids, the file and line of each row.
  std::shared_ptr<SpooledColumn> lines;
};

}  // namespace rondo::graph::detail
