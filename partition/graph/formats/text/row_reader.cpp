#include <rondo/partition/graph/formats/text/row_reader.hpp>

#include <algorithm>
#include <cstring>
#include <utility>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kLoadBytes = std::size_t{128} << 10;
constexpr std::size_t kLongestRow = std::size_t{16} << 20;

bool separates(char c, char separator) {
  return separator == kBlanks ? is_blank(c) : c == separator;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// NetworkX writes a dictionary after the ends, which stands for the weight in it.
std::string_view weight_in(std::string_view dictionary) {
  constexpr std::string_view kKey = "'weight':";
  const std::size_t key = dictionary.find(kKey);
  if (key == std::string_view::npos) return "NA";
  std::string_view rest = dictionary.substr(key + kKey.size());
  rest = rest.substr(0, rest.find_first_of(",})"));
  return trimmed(rest.substr(rest.find('(') + 1));  // NumPy writes np.float64(0.5).
}

/// Takes one row apart. It works on whole lines, so every search stops at a line end.
struct Splitter {
  /// False if a quote is still open where the lines end.
  bool split(Row& row) {
    row.fields.clear();
    // Joining files leaves a mark at the start of each.
    if (std::string_view(at, end).starts_with(kByteOrderMark)) at += kByteOrderMark.size();
    skip_padding();
    row.comment = comments && (*at == '#' || *at == '%') ? rest_of_line() : "";

    bool separated = false;
    for (; !is_line_end(*at); skip_padding()) {
      const bool after_ends = row.fields.size() >= 2;
      const bool dictionary = after_ends && *at == '{' && (at[1] == '\'' || at[1] == '}');
      if (after_ends && separator == kBlanks && comments && *at == '#') {
        rest_of_line();
      } else if (*at != '"') {
        row.fields.push_back(dictionary ? weight_in(braces()) : bare_field(at));
      } else if (!take_quoted_field(row.fields)) {
        return false;
      }
      separated = separator != kBlanks && *at == separator;
      if (separated) ++at;
    }
    row.width = row.fields.size() + (separated ? 1 : 0);
    pass_line_end();
    for (const std::size_t field : with_quotes) undouble_quotes(row.fields[field]);
    while (!row.fields.empty() && row.fields.back().empty()) row.fields.pop_back();
    return true;
  }

  void skip_padding() {
    while (is_blank(*at) && (separator == kBlanks || *at != separator)) ++at;
  }
  void pass_line_end() {
    at += at[0] == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1;
    ++lines;
  }
  std::string_view rest_of_line() {
    const char* const begin = std::exchange(at, std::find_if(at, end, is_line_end));
    return {begin, at};
  }
  /// Up to the line's last closing brace, as other columns may follow.
  std::string_view braces() {
    const std::string_view rest = rest_of_line();
    if (const std::size_t last = rest.rfind('}'); last != rest.npos) at = rest.data() + last + 1;
    return {rest.data(), at};
  }
  bool ends_field(char c) const { return is_line_end(c) || separates(c, separator); }
  std::string_view bare_field(const char* begin) {
    while (!ends_field(*at)) ++at;
    return trimmed({begin, at});
  }

  bool take_quoted_field(std::vector<std::string_view>& fields) {
    const char* const opening = at++;
    while (at != end && (at[0] != '"' || at[1] == '"')) {
      is_line_end(*at) ? pass_line_end() : std::advance(at, *at == '"' ? 2 : 1);
    }
    if (at == end) return false;
    const std::string_view inside(opening + 1, at++);
    if (separator != kBlanks) skip_padding();
    const bool whole = ends_field(*at);  // Otherwise the quotes are part of it: "Buzz" Aldrin.
    if (!whole && std::ranges::any_of(inside, [&](char c) { return ends_field(c); })) {
      throw BadRow("the quote before " + excerpt(inside) + " does not close at the end of a field");
    }
    if (whole && inside.find('"') != std::string_view::npos) with_quotes.push_back(fields.size());
    fields.push_back(whole ? inside : bare_field(opening));
    return true;
  }

  /// Rewrites the field where it lies, which is safe once the row is known to be whole.
  static void undouble_quotes(std::string_view& field) {
    char* const text = const_cast<char*>(field.data());
    std::size_t kept = 0;
    for (std::size_t i = 0; i < field.size(); i += text[i] == '"' ? 2 : 1) text[kept++] = text[i];
    field = {text, kept};
  }

  const char* at;
  const char* end;
  char separator;
  bool comments;
  std::int64_t lines = 0;
  std::vector<std::size_t> with_quotes;
};

}  // namespace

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
    if (loaded_ > kLongestRow) {
      throw BadRow("this row is over 16 MiB long; is a quote left open, or is this no edge list?");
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

bool RowReader::try_next(Row& row) try { return next(row); } catch (const BadRow&) {
  return false;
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
    Splitter splitter{buffer_.data() + position_, buffer_.data() + whole_, separator_, comments_};
    if (splitter.split(row)) {
      skip(splitter.at - (buffer_.data() + position_), splitter.lines);
      return true;
    }
    if (!load_more()) throw BadRow("a quote opens in this row and never closes");
  }
}

std::vector<std::string> split_plainly(std::string_view line, char separator) {
  std::vector<std::string> fields;
  for (std::size_t begin = 0, end = 0; begin < line.size(); begin = ++end) {
    while (end < line.size() && !separates(line[end], separator)) ++end;
    const std::string_view field = trimmed(line.substr(begin, end - begin));
    if (!field.empty() || separator != kBlanks) fields.emplace_back(field);
  }
  return fields;
}

}  // namespace rondo::graph::detail
