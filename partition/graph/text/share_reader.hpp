#pragma once
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/text/edge_parser.hpp>
#include <rondo/runtime/error.hpp>

namespace rondo::graph::detail {

/// Text files laid end to end, so that one offset names any byte of any of them.
struct TextFiles {
  /// Throws `Code::bad_input` if a file cannot be read.
  explicit TextFiles(const TextInput& input);

  std::vector<std::filesystem::path> paths;
  TextOptions options;
  RangeBook bytes;  ///< Each file is a part.
};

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
  std::map<Oddity::Topic, Remark> oddities;

  /// If reading stopped early, the row that stopped it or else the failure.
  std::optional<Remark> bad_row;
  std::optional<Error> failure;
  /// Set with `bad_row` if that row is fine for another kind of name.
  std::optional<NameKind> needs;

  bool complete() const { return !bad_row && !failure; }
};

/// Reads the rows that start in one stretch of the files, a little at a time. Calls may block.
class ShareReader {
 public:
  /// Starts at the first line that begins at or after `begin`. That is a guess at the start of a
  /// row, and a wrong one if a quoted field holds the line break before it. `files` and `out` must
  /// outlive the reader.
  ShareReader(const TextFiles& files, std::int64_t begin, std::int64_t end, NamedEdges& out);

  /// Reads a few megabytes. False once the share is done or has failed, which the report tells.
  bool advance();
  const ShareReport& report() const noexcept { return report_; }

 private:
  void open_file();
  void parse_some();
  std::int64_t line_of(std::int64_t parser_line) const { return lines_before_ + parser_line; }

  const TextFiles& files_;
  std::int64_t stop_;
  NamedEdges& out_;
  ShareReport report_;
  std::optional<File> file_;
  std::optional<EdgeParser> parser_;
  std::int64_t lines_before_ = 0;  // The header and titles, if this rank began the file.
};

}  // namespace rondo::graph::detail
