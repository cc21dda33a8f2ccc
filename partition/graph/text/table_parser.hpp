#pragma once
#include <rondo/partition/graph/names/key_writer.hpp>
#include <rondo/partition/graph/text/dialect.hpp>

namespace rondo::graph::detail {

/// Something odd but harmless that the user should hear of, once, at its first line.
struct Oddity {
  enum class Topic : std::uint8_t {
    respelled_id,
    uneven_columns,
    missing_value,
    rounded_value,
    total_row
  };
  static constexpr std::size_t kTopics = 5;
  Topic topic = Topic::respelled_id;
  std::int64_t line = 0;
  std::string text;
};

/// Where one rank's rows of a table are spooled.
struct ParsedRows {
  /// There is a key for each of `namings`.
  ParsedRows(const std::vector<Naming>& namings, std::size_t value_count,
             const std::filesystem::path& scratch);

  std::vector<KeyWriter> keys;
  /// float64. Null if there are no values.
  std::shared_ptr<SpooledColumn> values;
  /// For a table of nodes: the line of each row, and whether all values are integers.
  std::shared_ptr<SpooledColumn> lines;
  bool whole_numbers = true;
};

/// Turns the rows of one file into columns. It counts lines from 1 at the place where it starts.
class TableParser {
 public:
  /// `offset` is the start of a row. `line_base` is added to what goes into `ParsedRows::lines`.
  /// `file` and `out` must outlive the parser.
  TableParser(const TextFile& file, Dialect dialect, std::uint64_t offset, std::int64_t line_base,
              ParsedRows& out);

  /// Reads the rows that start before `stop`. Throws `BadRow` or `OtherKind` about `line()`.
  void parse_until(std::uint64_t stop);

  /// Whether it has met the end of the file.
  bool done() const noexcept { return done_; }
  std::uint64_t offset() const noexcept { return reader_.offset(); }
  std::int64_t rows_done() const noexcept { return rows_; }
  std::int64_t lines_done() const noexcept { return reader_.lines(); }
  std::int64_t line() const noexcept { return line_; }
  const std::vector<Oddity>& oddities() const noexcept { return oddities_; }

 private:
  void parse_plain_lines(std::uint64_t stop);
  const char* take_plain_columns(const char* at, const char* end);
  void parse_row();
  void finish_row(std::uint64_t source, std::uint64_t destination);
  double value_in(std::size_t column);
  void check_comment() const;
  void check_columns();
  bool is_news(Oddity::Topic topic) const;
  void note(Oddity::Topic topic, std::string text);

  Dialect dialect_;
  RowReader reader_;
  std::int64_t line_base_;
  ParsedRows& out_;
  bool textual_;
  bool mirrored_;
  bool may_be_plain_ = false;

  Row row_;
  std::vector<double> values_;
  std::int64_t line_ = 1;
  std::int64_t rows_ = 0;
  bool done_ = false;
  std::vector<Oddity> oddities_;
};

}  // namespace rondo::graph::detail
