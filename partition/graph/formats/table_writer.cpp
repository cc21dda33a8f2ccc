#include <rondo/partition/graph/formats/table_writer.hpp>

namespace rondo::graph::detail {

TableWriter::TableWriter(const std::vector<Naming>& namings, const RowFormat& row,
                         const std::filesystem::path& scratch) {
  const auto spool = std::make_shared<Spool>(scratch);
  for (int key = 0; key < std::ssize(namings); ++key) keys.emplace_back(namings, key, spool);
  if (row.bytes() > 0) values = std::make_shared<SpooledColumn>(spool, row);
  if (keys.size() == 1) lines = std::make_shared<SpooledColumn>(spool);
}

void TableWriter::finish(FileTable& table, int first_file, std::int64_t lines_skipped) {
  for (KeyWriter& key : keys) table.keys.push_back(key.finish());
  if (values) values->close();
  table.values = values;
  if (!lines) return;
  lines->close();
  table.lines = transformed(lines, [=](std::int64_t line) {
    return line + (line / kLinesInFile == first_file ? lines_skipped : 0);
  });
}

}  // namespace rondo::graph::detail
