#pragma once
#include <rondo/partition/graph/formats/table_writer.hpp>
#include <rondo/partition/graph/formats/text/classes.hpp>
#include <rondo/partition/graph/formats/text/dialect.hpp>

namespace rondo::graph::detail {

/// Turns the rows of one file into columns. It counts lines from where `reader` starts, and adds
/// `line_base` to those that go into `TableWriter::lines`. The references must outlive it.
class TableParser {
 public:
  TableParser(RowReader reader, Dialect dialect, const TableSpec& spec, std::int64_t line_base,
              TableWriter& out, Classes& classes);

  /// Reads the rows that start before `stop`. False at the end of the file. A `BadRow` that it
  /// throws is about `line`.
  bool parse_until(std::uint64_t stop);

  RowReader reader;
  std::int64_t line = 1;
  std::int64_t rows = 0;

 private:
  void parse_plain_lines(std::uint64_t stop);
  const char* take_plain_columns(const char* at, const char* end);
  void take_adjacency(const Row& row);
  void take_ends(const Row& row);
  void take_row(const Row& row);
  void take_value(std::size_t i, std::string_view text);
  void finish_row(std::uint64_t source, std::uint64_t destination);
  void check_comment(std::string_view comment) const;

  Dialect dialect_;
  const Preamble& preamble_ = dialect_.preamble;
  const TableSpec& spec_;
  std::int64_t line_base_;
  TableWriter& out_;
  Classes& classes_;
  bool mirrored_ = preamble_.symmetric && preamble_.format == Format::matrix_market;
  bool may_be_plain_ = false;
  std::vector<double> reals_ = std::vector<double>(dialect_.values.size());
  Numbers integers_ = Numbers(dialect_.values.size());
  /// For two rows, the first.
  Columns sources_;
  /// How many lines were no comments. For METIS, a hash of the edges less that of their reverses.
  std::int64_t taken_ = 0;
  std::uint64_t asymmetry_ = 0;
};

}  // namespace rondo::graph::detail
