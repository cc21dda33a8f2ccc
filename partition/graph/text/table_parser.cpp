#include <rondo/partition/graph/text/header.hpp>
#include <rondo/partition/graph/text/table_parser.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace rondo::graph::detail {
namespace {

/// Up to here, float64 holds every integer.
constexpr double kExactIntegers = 0x1p53;

/// Reads up to 19 digits with no leading zero, the first 8 at once. Null if `text` starts
/// otherwise.
inline const char* take_plain_integer(const char* text, std::uint64_t& value) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  word ^= '0' * kEachByte;  // Digits become 0 to 9, and all else is larger.
  const std::uint64_t others = ((word + (0x80 - 10) * kEachByte) | word) & (0x80 * kEachByte);
  const int digits = std::countr_zero(others) / 8;
  if (digits == 0 || (text[0] == '0' && digits > 1)) return nullptr;

  // Pad with zeros in front, then join neighbours: to pairs, to fours, to all eight.
  word <<= 8 * (8 - digits);
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
  if (digits < 8) return text + digits;

  const char* end = text + 8;
  for (; end < text + 19 && *end >= '0' && *end <= '9'; ++end) value = value * 10 + (*end - '0');
  return end;
}

/// Passes a field with nothing special in it. Null if it is empty.
const char* pass_plain_field(const char* text, char separator) {
  const char* end = text;
  while (static_cast<unsigned char>(*end) > '#' && *end != separator && *end != '{') ++end;
  return end == text ? nullptr : end;
}

}  // namespace

ParsedRows::ParsedRows(const std::vector<Naming>& namings, std::size_t value_count,
                       const std::filesystem::path& scratch) {
  const auto spool = std::make_shared<Spool>(scratch);
  for (const Naming& naming : namings) keys.emplace_back(naming, std::ssize(keys), spool);
  const RowFormat format{DType::of<double>(), {static_cast<std::int64_t>(value_count)}};
  if (value_count > 0) values = std::make_shared<SpooledColumn>(spool, format);
  if (keys.size() == 1) lines = std::make_shared<SpooledColumn>(spool);
}

TableParser::TableParser(const TextFile& file, Dialect dialect, std::uint64_t offset,
                         std::int64_t line_base, ParsedRows& out)
    : dialect_(std::move(dialect)),
      reader_(file, offset, dialect_.separator),
      line_base_(line_base),
      out_(out),
      textual_(std::ranges::any_of(out.keys, &KeyWriter::takes_text)),
      mirrored_(dialect_.matrix && dialect_.matrix->symmetric),
      values_(dialect_.values.size()) {
  // The short cut takes the ends from the first two columns, and then the values in their order.
  const auto& values = dialect_.values;
  const bool points =
      dialect_.decimal == '.' || (dialect_.decimal == 0 && dialect_.separator != ';');
  may_be_plain_ =
      !textual_ && dialect_.columns >= 2 && dialect_.keys.size() == 2 &&
      dialect_.uses_first_columns() &&
      std::ranges::adjacent_find(values, std::greater_equal()) == values.end() &&
      (values.empty() || (points && values[0] >= 2 && values.back() < dialect_.columns));
}

void TableParser::parse_until(std::uint64_t stop) {
  while (reader_.offset() < stop && !done_) {
    line_ = reader_.lines() + 1;
    if (may_be_plain_) parse_plain_lines(stop);
    line_ = reader_.lines() + 1;
    if (reader_.offset() >= stop) return;
    done_ = !reader_.next(row_);
    if (!done_) parse_row();
  }
}

/// The short cut for nearly every line of a large file: two integers, perhaps some simple columns,
/// and the line end. It stops at any other line, which `parse_row` then reads in full.
void TableParser::parse_plain_lines(std::uint64_t stop) {
  const std::string_view text = reader_.lines_ahead();
  const char* line = text.data();
  const char* const text_end = line + text.size();
  const char* const last_start = line + std::min<std::uint64_t>(text.size(), stop - offset());
  const char separator = dialect_.separator;
  const bool bare = dialect_.columns == 2 && !mirrored_;
  KeyWriter& sources = out_.keys[0];
  KeyWriter& destinations = out_.keys[1];

  std::int64_t lines = 0;
  for (; line < last_start; ++lines) {
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    const char* at = take_plain_integer(line, source);
    if (at == nullptr || *at != separator) break;
    at = take_plain_integer(at + 1, destination);
    if (at != nullptr && !bare) at = take_plain_columns(at, text_end);
    if (at == nullptr || !is_line_end(*at) || !sources.is_plain(source) ||
        !destinations.is_plain(destination)) {
      break;
    }
    sources.add_plain(source);
    destinations.add_plain(destination);
    if (!bare) finish_row(source, destination);
    if (*at == '\r' && at + 1 != text_end && at[1] == '\n') ++at;
    line = at + 1;
  }
  reader_.skip(line - text.data(), lines);
  rows_ += lines;
}

/// Takes the columns after the second, each after one separator. Null if they are not so simple.
const char* TableParser::take_plain_columns(const char* at, const char* end) {
  std::size_t taken = 0;
  for (std::size_t column = 2; column < dialect_.columns && at != nullptr; ++column) {
    if (*at++ != dialect_.separator) return nullptr;
    if (taken == values_.size() || dialect_.values[taken] != column) {
      at = pass_plain_field(at, dialect_.separator);
      continue;
    }
    double& value = values_[taken++];
    const auto [stop, failure] = std::from_chars(at, end, value);
    at = failure == std::errc() && std::abs(value) < kExactIntegers ? stop : nullptr;
  }
  return at;
}

/// Adds the values of a row whose keys are in, and its mirror image if it has one.
void TableParser::finish_row(std::uint64_t source, std::uint64_t destination) {
  if (out_.values) out_.values->append(std::as_bytes(std::span(values_)), 1);
  if (!mirrored_ || source == destination) return;
  out_.keys[0].add_plain(destination);
  out_.keys[1].add_plain(source);
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (dialect_.values[i] >= 2)
      values_[i] *= dialect_.matrix->mirror_signs[dialect_.values[i] - 2];
  }
  if (out_.values) out_.values->append(std::as_bytes(std::span(values_)), 1);
}

void TableParser::parse_row() {
  auto& fields = row_.fields;
  if (!row_.comment.empty()) check_comment();
  if (fields.empty() || std::ranges::equal(fields, dialect_.header)) return;
  if (fields.size() == 1 && dialect_.separator == '\t' && !textual_) {
    fields = split_plainly(fields[0], kBlanks);  // A line typed by hand, with spaces for the tab.
    row_.width = std::max(row_.width, fields.size());
  }
  check_columns();

  std::array<std::uint64_t, 2> ends{};
  for (std::size_t key = 0; key < out_.keys.size(); ++key) {
    const std::string_view name = fields[dialect_.keys[key]];
    if (name.empty()) {
      throw BadRow(fmt::format("the {} is missing, as column {} is empty",
                               out_.keys.size() == 1 ? "id"
                               : key == 0            ? "source"
                                                     : "destination",
                               dialect_.keys[key] + 1));
    }
    const std::optional<Integer> number = out_.keys[key].add(name);
    if (out_.keys.size() == 1 && is_one_of(name, {"Total", "TOTAL", "total", "Grand Total"}) &&
        is_news(Oddity::Topic::total_row)) {
      note(Oddity::Topic::total_row,
           fmt::format("{} is taken for a node; remove the row if it is a sum", excerpt(name)));
    }
    if (number) ends[key] = number->magnitude;
    if (number && !number->plain && is_news(Oddity::Topic::respelled_id)) {
      note(Oddity::Topic::respelled_id,
           fmt::format("ids are taken by value, so {} is {}{}", excerpt(name),
                       number->negative ? "-" : "", number->magnitude));
    }
  }
  for (std::size_t i = 0; i < values_.size(); ++i) values_[i] = value_in(dialect_.values[i]);
  finish_row(ends[0], ends[1]);
  const std::array<std::int64_t, 1> line{line_base_ + line_};
  if (out_.lines) out_.lines->append(std::as_bytes(std::span(line)), 1);
  ++rows_;
}

double TableParser::value_in(std::size_t column) {
  const std::string_view text = column < row_.fields.size() ? row_.fields[column] : "";
  std::optional<double> value = to_real(text, dialect_.decimal == ',' ? ',' : '.');
  if (dialect_.decimal == 0 &&
      text.find_first_of(dialect_.separator == ';' ? ".," : ",") != std::string_view::npos) {
    const std::optional<double> with_comma = to_real(text, ',');
    if (value && with_comma) {
      throw BadRow(
          fmt::format("cannot tell whether {} in column {} is {} or {}; pass --decimal "
                      "with the decimal mark",
                      excerpt(text), column + 1, *value, *with_comma));
    }
    if (with_comma) value = with_comma;
  }
  if (!value && !is_missing(text)) {
    throw BadRow(fmt::format(
        "column {} holds numbers{}, but here {}; correct it, or choose the "
        "columns to keep",
        column + 1, dialect_.decimal == ',' ? " with decimal commas" : "", excerpt(text)));
  }
  if (!value && is_news(Oddity::Topic::missing_value)) {
    note(Oddity::Topic::missing_value,
         fmt::format("column {} has no value, so it is NaN, here and wherever else", column + 1));
  }
  const double number = value.value_or(NAN);
  const bool exact = std::abs(number) < kExactIntegers;
  if (!exact && is_news(Oddity::Topic::rounded_value) && to_integer(text)) {
    note(Oddity::Topic::rounded_value,
         fmt::format("features are floats, which round integers as large as {}", excerpt(text)));
  }
  out_.whole_numbers = out_.whole_numbers && exact && number == std::trunc(number);
  return number;
}

/// Refuses a comment that may well be an edge, since skipping it would lose that edge unseen.
void TableParser::check_comment() const {
  const std::string_view comment = row_.comment;
  const auto words = split_plainly(comment, dialect_.separator);
  if (words.size() < 2) return;
  if (words[0] == "#N/A" || words[0] == "#REF!" || words[0] == "#DIV/0!" || words[0] == "#VALUE!" ||
      words[0] == "#NAME?") {
    throw BadRow(fmt::format("column 1 holds the spreadsheet error {}", words[0]));
  }
  if (!textual_ || words.size() != dialect_.columns) return;
  if (words[0].size() == 1 || is_blank(comment[1]) || comment[1] == comment[0]) return;
  if (labelled_ends(std::vector<std::string>(words.begin(), words.end()))) return;
  throw BadRow(fmt::format(
      "cannot tell whether {} is a comment or an edge; put a space after the {} of a comment, or "
      "quotes round a name",
      excerpt(comment), comment[0]));
}

void TableParser::check_columns() {
  const std::size_t found = row_.fields.size();
  const std::size_t needed = dialect_.keys.empty() ? 1 : std::ranges::max(dialect_.keys) + 1;
  if (found < needed) {
    throw BadRow(fmt::format("expected at least {} columns, found {}{}", needed, found,
                             found == 1 ? ": " + excerpt(row_.fields[0]) : ""));
  }
  if (found == dialect_.columns || found == dialect_.header.size()) return;

  // An edge may well lack its weight. A node's row, or a last line with no end, has lost something.
  const bool strict = dialect_.keys.size() < 2 || dialect_.matrix;
  if (row_.width < dialect_.columns && (strict || reader_.ended_abruptly())) {
    throw BadRow(fmt::format("expected {} columns, found {}{}", dialect_.columns, row_.width,
                             reader_.ended_abruptly() ? "; is the file cut off?" : ""));
  }
  // A separator inside a name shifts the columns, and only their number shows it.
  const bool blanks = dialect_.separator == kBlanks;
  const std::size_t widest = std::max(dialect_.columns, dialect_.header.size());
  if ((blanks ? textual_ : !dialect_.header.empty() && found > widest) ||
      (strict && found > widest)) {
    throw BadRow(
        fmt::format("expected {} columns, found {}{}", blanks ? dialect_.columns : widest, found,
                    strict ? "" : "; a field that holds the separator needs quotes round it"));
  }
  if (found > dialect_.header.size() && is_news(Oddity::Topic::uneven_columns)) {
    note(Oddity::Topic::uneven_columns,
         fmt::format("this row has {} columns where the first has {}; every row is still read as "
                     "one {}",
                     found, dialect_.columns, dialect_.keys.size() < 2 ? "node" : "edge"));
  }
}

bool TableParser::is_news(Oddity::Topic topic) const {
  return std::ranges::find(oddities_, topic, &Oddity::topic) == oddities_.end();
}

void TableParser::note(Oddity::Topic topic, std::string text) {
  oddities_.push_back({topic, line_, std::move(text)});
}

}  // namespace rondo::graph::detail
