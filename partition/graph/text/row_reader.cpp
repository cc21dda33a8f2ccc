#include <rondo/partition/graph/text/row_reader.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kLoadBytes = std::size_t{128} << 10;
constexpr std::size_t kLongestRowMiB = 16;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool separates(char c, char separator) {
  return separator == kBlanks ? is_blank(c) : c == separator;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// Takes one row apart. It works on whole lines, so every search stops at a line end.
class Splitter {
 public:
  Splitter(const char* begin, const char* end, char separator)
      : at_(begin), end_(end), separator_(separator) {}

  /// False if a quote is still open where the lines end.
  bool split(Row& row) {
    row.fields.clear();
    row.comment = {};
    // Joining files leaves a mark at the start of each.
    if (std::string_view(at_, end_).starts_with(kByteOrderMark)) at_ += kByteOrderMark.size();
    skip_padding();
    if (*at_ == '#' || *at_ == '%') row.comment = rest_of_line();

    bool separated = false;
    while (!is_line_end(*at_)) {
      if (!take_field(row.fields)) return false;
      separated = separator_ != kBlanks && *at_ == separator_;
      if (separated) ++at_;
      skip_padding();
    }
    row.width = row.fields.size() + (separated ? 1 : 0);
    pass_line_end();
    for (const std::size_t field : with_quotes_) undouble_quotes(row.fields[field]);
    while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
    return true;
  }

  const char* position() const { return at_; }
  std::int64_t lines() const { return lines_; }

 private:
  void skip_padding() {
    while (is_blank(*at_) && (separator_ == kBlanks || *at_ != separator_)) ++at_;
  }

  void pass_line_end() {
    at_ += at_[0] == '\r' && at_ + 1 != end_ && at_[1] == '\n' ? 2 : 1;
    ++lines_;
  }

  std::string_view rest_of_line() {
    const char* begin = at_;
    while (!is_line_end(*at_)) ++at_;
    return {begin, at_};
  }

  bool at_field_end() const { return is_line_end(*at_) || separates(*at_, separator_); }

  bool take_field(std::vector<std::string_view>& fields) {
    if (*at_ == '"') return take_quoted_field(fields);
    if (separator_ == kBlanks && fields.size() >= 2 && (*at_ == '#' || *at_ == '{')) {
      // A comment after the edge, or NetworkX's dictionary of attributes, which is one field.
      const std::string_view rest = rest_of_line();
      if (rest.front() == '{') fields.push_back(rest);
    } else {
      fields.push_back(bare_field(at_));
    }
    return true;
  }

  std::string_view bare_field(const char* begin) {
    while (!at_field_end()) ++at_;
    return trimmed({begin, at_});
  }

  bool take_quoted_field(std::vector<std::string_view>& fields) {
    const char* const opening = at_++;
    const std::int64_t first_line = lines_;
    bool doubled = false;
    while (at_ != end_ && (at_[0] != '"' || at_[1] == '"')) {
      if (is_line_end(*at_)) {
        pass_line_end();
      } else {
        doubled = doubled || *at_ == '"';
        at_ += *at_ == '"' ? 2 : 1;
      }
    }
    if (at_ == end_) return false;
    const std::string_view inside(opening + 1, at_++);
    if (separator_ != kBlanks) skip_padding();

    if (at_field_end()) {
      if (doubled) with_quotes_.push_back(fields.size());
      fields.push_back(inside);
    } else if (lines_ == first_line && std::none_of(inside.begin(), inside.end(), [&](char c) {
                 return separates(c, separator_);
               })) {
      fields.push_back(bare_field(opening));  // The quotes are part of it: "Buzz" Aldrin.
    } else {
      throw BadRow(
          fmt::format("the quote before {} does not close at the end of a field", excerpt(inside)));
    }
    return true;
  }

  /// Rewrites the field where it lies, which is safe once the row is known to be whole.
  static void undouble_quotes(std::string_view& field) {
    char* const text = const_cast<char*>(field.data());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < field.size(); ++i) {
      text[kept++] = text[i];
      if (text[i] == '"') ++i;
    }
    field = {text, kept};
  }

  const char* at_;
  const char* end_;
  char separator_;
  std::int64_t lines_ = 0;
  std::vector<std::size_t> with_quotes_;
};

}  // namespace

RowReader::RowReader(const TextFile& file, std::uint64_t offset, char separator)
    : file_(file), separator_(separator), buffer_offset_(offset) {}

std::uint64_t RowReader::offset() const noexcept {
  return std::min(buffer_offset_ + position_, file_size_);
}

/// Brings in at least one more whole line, if the file has one.
bool RowReader::load_more() {
  if (position_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + position_, loaded_ - position_);
    buffer_offset_ += position_;
    whole_ -= position_;
    loaded_ -= position_;
    position_ = 0;
  }
  const std::size_t had = whole_;
  while (whole_ == had && buffer_offset_ + loaded_ < file_size_) {
    if (loaded_ > kLongestRowMiB << 20) {
      throw BadRow(fmt::format(
          "this row is over {} MiB long; is a quote left open, or is this no edge list?",
          kLongestRowMiB));
    }
    const std::size_t wanted = std::max(kLoadBytes, loaded_);
    buffer_.resize(std::max(buffer_.size(), loaded_ + wanted + 1 + kPadding));
    const std::size_t count = file_.read(buffer_offset_ + loaded_, {&buffer_[loaded_], wanted});
    loaded_ += count;

    if (count < wanted) {
      file_size_ = buffer_offset_ + loaded_;
      if (loaded_ > 0 && !is_line_end(buffer_[loaded_ - 1])) buffer_[loaded_++] = '\n';
      whole_ = loaded_;
    } else {
      // A CR at the very end may be half of a CRLF.
      whole_ = loaded_ - (buffer_[loaded_ - 1] == '\r' ? 1 : 0);
      while (whole_ > had && !is_line_end(buffer_[whole_ - 1])) --whole_;
    }
  }
  return whole_ > had;
}

std::string_view RowReader::lines_ahead() {
  if (position_ == whole_) load_more();
  return {buffer_.data() + position_, whole_ - position_};
}

void RowReader::skip(std::size_t bytes, std::int64_t lines) noexcept {
  position_ += bytes;
  lines_ += lines;
}

void RowReader::skip_line() {
  const std::string_view text = lines_ahead();
  if (text.empty()) return;
  const std::size_t end = text.find_first_of("\r\n");
  skip(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), 1);
}

bool RowReader::next(Row& row) {
  if (lines_ahead().empty()) return false;
  while (true) {
    Splitter splitter(buffer_.data() + position_, buffer_.data() + whole_, separator_);
    if (splitter.split(row)) {
      skip(splitter.position() - (buffer_.data() + position_), splitter.lines());
      return true;
    }
    if (!load_more()) throw BadRow("a quote opens in this row and never closes");
  }
}

std::vector<std::string_view> split_plainly(std::string_view line, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t begin = 0, end = 0; begin < line.size(); begin = ++end) {
    while (end < line.size() && !separates(line[end], separator)) ++end;
    const std::string_view field = trimmed(line.substr(begin, end - begin));
    if (!field.empty()) fields.push_back(field);
  }
  return fields;
}

}  // namespace rondo::graph::detail
