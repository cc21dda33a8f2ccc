#pragma once
#include <rondo/partition/graph/names/named_edges.hpp>
#include <rondo/partition/graph/text/dialect.hpp>

namespace rondo::graph::detail {

/// Thrown for a name that is sound, but does not fit the kind being read.
struct OtherKind : BadRow {
  OtherKind(NameKind needed, const std::string& why) : BadRow(why), kind(needed) {}
  NameKind kind;
};

/// Something odd but harmless that the user should hear of, once, at its first line.
struct Oddity {
  enum class Topic : std::uint8_t { respelled_id, uneven_columns };
  Topic topic = Topic::respelled_id;
  std::int64_t line = 0;
  std::string text;
};

/// Turns the rows of one file into edges. It counts lines from 1 at the place where it starts.
class EdgeParser {
 public:
  /// `offset` is the start of a row. `file` and `out` must outlive the parser.
  EdgeParser(const File& file, Dialect dialect, std::uint64_t offset,
             std::optional<std::int64_t> num_nodes, NamedEdges& out);

  /// Reads the rows that start before `stop`. Throws `BadRow` or `OtherKind` about `line()`.
  void parse_until(std::uint64_t stop);

  std::uint64_t offset() const noexcept { return reader_.offset(); }
  std::int64_t lines_done() const noexcept { return reader_.lines(); }
  std::int64_t line() const noexcept { return line_; }
  const std::vector<Oddity>& oddities() const noexcept { return oddities_; }

 private:
  void parse_plain_lines(std::uint64_t stop);
  void parse_row();
  void check_comment() const;
  void check_columns();
  std::int64_t integer_name(std::string_view name);
  bool is_news(Oddity::Topic topic) const;

  Dialect dialect_;
  RowReader reader_;
  std::optional<std::int64_t> num_nodes_;
  NamedEdges& out_;
  Row row_;
  std::int64_t line_ = 1;
  std::vector<Oddity> oddities_;
};

}  // namespace rondo::graph::detail
