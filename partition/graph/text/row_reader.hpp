#pragma once
#include <rondo/partition/graph/text/spelling.hpp>
#include <rondo/partition/graph/text/text_file.hpp>

#include <string_view>
#include <vector>

namespace rondo::graph::detail {

/// The separator that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
/// Whether `c` may stand between columns: no number, quote or comment can be mistaken for it.
constexpr bool is_separator(char c) {
  return std::string_view(" \t!$&'()*,/:;<=>?@[\\]^_`{|}~").find(c) != std::string_view::npos;
}

/// One line, or several where a quoted field holds line breaks. It points into its reader's
/// buffer, and lasts until the reader is next used.
struct Row {
  /// Without quotes and outer blanks. Empty fields at the end are left out.
  std::vector<std::string_view> fields;
  /// How many fields there were with those.
  std::size_t width = 0;
  /// The whole line if it starts with `#` or `%`, in which case there are no fields.
  std::string_view comment;
};

/// Cuts a file into rows and fields, from any offset. LF, CRLF and CR all end a line.
/// Calls may block.
class RowReader {
 public:
  /// This many bytes after the end of `lines_ahead()` may be loaded, though they mean nothing.
  static constexpr std::size_t kPadding = 8;

  /// `file` must outlive the reader.
  RowReader(const TextFile& file, std::uint64_t offset, char separator);

  /// Where in the file the next row starts.
  std::uint64_t offset() const noexcept;
  /// How many lines have been passed.
  std::int64_t lines() const noexcept { return lines_; }

  /// Whether the last row was the file's last, and had no line end.
  bool ended_abruptly() const noexcept { return buffer_offset_ + position_ > file_size_; }

  /// False at the end of the file. Throws `BadRow` for a broken quote or an endless line.
  bool next(Row& row);
  /// Passes the rest of the current line, whatever it holds.
  void skip_line();

  /// For callers that parse simple lines themselves: the next few whole lines, each with its
  /// line end. Empty at the end of the file.
  std::string_view lines_ahead();
  /// Passes the first `bytes` of `lines_ahead()`, which hold this many lines.
  void skip(std::size_t bytes, std::int64_t lines) noexcept;

 private:
  bool load_more();

  const TextFile& file_;
  std::uint64_t file_size_ = UINT64_MAX;  // Known once the end is reached.
  char separator_;
  std::int64_t lines_ = 0;

  std::vector<char> buffer_;
  std::uint64_t buffer_offset_;  // Of the buffer's first byte in the file.
  std::size_t position_ = 0;     // Of the next row.
  std::size_t whole_ = 0;        // The end of the last whole line.
  std::size_t loaded_ = 0;
};

/// Cuts one line at every separator, paying no heed to quotes, and leaves out empty fields.
std::vector<std::string_view> split_plainly(std::string_view line, char separator);

}  // namespace rondo::graph::detail
