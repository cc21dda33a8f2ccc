#pragma once
#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/formats/text/text_file.hpp>

#include <string_view>
#include <vector>

namespace rondo::graph::detail {

/// The separator that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

inline constexpr std::size_t kMostColumns = 1 << 20;

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }

/// One line, or several where a quoted field holds line breaks.
template <class Text>
struct RowOf {
  /// Without quotes and outer blanks. Empty fields at the end are left out.
  std::vector<Text> fields;
  /// How many fields there were with those.
  std::size_t width = 0;
  /// The whole line if it starts with `#` or `%`, in which case there are no fields.
  Text comment;

  std::string_view at(std::size_t i) const {
    return i < fields.size() ? fields[i] : std::string_view();
  }
};
/// It points into its reader's buffer, and lasts until the reader is next used.
using Row = RowOf<std::string_view>;

/// Cuts a file into rows and fields, from any offset. LF, CRLF and CR all end a line.
/// Calls may block.
class RowReader {
 public:
  /// This many bytes after the end of `lines_ahead()` may be loaded, though they mean nothing.
  static constexpr std::size_t kPadding = 8;

  /// `file` must outlive the reader.
  RowReader(const TextFile& file, std::uint64_t offset, char separator, bool comments = true)
      : file_(file), separator_(separator), comments_(comments), buffer_offset_(offset) {}

  /// Where in the file the next row starts.
  std::uint64_t offset() const noexcept { return std::min(buffer_offset_ + position_, file_size_); }
  /// How many lines have been passed.
  std::int64_t lines() const noexcept { return lines_; }

  /// False at the end of the file. Throws `BadRow` for a broken quote or an endless line.
  bool next(Row& row);
  /// The same, but false for such a row too.
  bool try_next(Row& row);
  /// Passes the rest of the current line, whatever it holds.
  void skip_line();

  /// For callers that parse simple lines themselves: the next few whole lines, each with its
  /// line end. Empty at the end of the file.
  std::string_view lines_ahead();
  /// Passes the first `bytes` of `lines_ahead()`, which hold this many lines.
  void skip(std::size_t bytes, std::int64_t lines) noexcept {
    position_ += bytes;
    lines_ += lines;
  }

 private:
  bool load_more();

  const TextFile& file_;
  std::uint64_t file_size_ = UINT64_MAX;  // Known once the end is reached.
  char separator_;
  bool comments_;
  std::int64_t lines_ = 0;

  std::vector<char> buffer_;
  std::uint64_t buffer_offset_;  // Of the buffer's first byte in the file.
  std::size_t position_ = 0;     // Of the next row.
  std::size_t whole_ = 0;        // The end of the last whole line.
  std::size_t loaded_ = 0;
};

/// Cuts one line at every separator, paying no heed to quotes, and trims the fields.
std::vector<std::string> split_plainly(std::string_view line, char separator);

}  // namespace rondo::graph::detail
