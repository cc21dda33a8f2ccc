#pragma once
#include <rondo/partition/graph/text/source_files.hpp>
#include <rondo/partition/graph/text/table_parser.hpp>
#include <rondo/runtime/error.hpp>

namespace rondo::graph::detail {

/// Words about one line, which is counted from where the share began in that file.
struct Remark {
  int file = 0;
  std::int64_t line = 0;
  std::string text;
};

/// How a run of files was understood.
struct FileNote {
  int file = 0;
  int files = 1;
  std::string description;
  bool has_header = false;
  bool uses_first_columns = true;
};

/// Appends `note`, or counts its files in with the last one if that says the same.
void add_note(std::vector<FileNote>& notes, const FileNote& note);

/// What one rank found in its share.
struct ShareReport {
  /// Where its first row starts, and where the row after its last one does.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// The last file that it read, and how many lines of that.
  int last_file = -1;
  std::int64_t lines_in_last_file = 0;

  std::vector<FileNote> files;
  /// One for each `Oddity::Topic`, whose text is empty if there is nothing to say.
  std::array<Remark, Oddity::kTopics> oddities;
  /// How many rows it read of each file, from that of `first_file` on.
  int first_file = 0;
  Numbers rows;
  bool whole_numbers = true;

  /// If reading stopped early, the row that stopped it or else the failure.
  std::optional<Remark> bad_row;
  std::optional<Error> failure;
  /// If that row is fine for another kind of name: which of its keys, and which kind.
  int misfit_key = -1;
  NameKind needs = NameKind::integer;

  bool complete() const { return !bad_row && !failure; }
};

/// Reads the rows that start in one stretch of the files, a little at a time. Calls may block.
class ShareReader {
 public:
  /// Starts at the first line that begins at or after `begin`. That is a guess at the start of a
  /// row, and a wrong one if a quoted field holds the line break before it. The references must
  /// outlive the reader.
  ShareReader(const SourceFiles& files, const TableSpec& spec, const Dialect& model,
              std::int64_t begin, std::int64_t end, ParsedRows& out);

  /// Reads a few megabytes. False once the share is done or has failed, which the report tells.
  bool advance();
  const ShareReport& report() const noexcept { return report_; }

 private:
  void open_file();
  void parse_some();
  std::int64_t line_of(std::int64_t parser_line) const { return lines_before_ + parser_line; }

  const SourceFiles& files_;
  const TableSpec& spec_;
  const Dialect& model_;
  std::int64_t stop_;
  ParsedRows& out_;
  ShareReport report_;
  std::optional<TextFile> file_;
  std::optional<TableParser> parser_;
  std::int64_t lines_before_ = 0;  // The header and titles, if this rank began the file.
};

}  // namespace rondo::graph::detail
