#include <rondo/partition/graph/formats/text/table_parser.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstring>

namespace rondo::graph::detail {
namespace {

/// Up to here, float64 holds every integer.
constexpr double kExactIntegers = 0x1p53;
constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;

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
  word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
  word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
  value = word * (1 + (std::uint64_t{10000} << 32)) >> 32;
  if (digits < 8) return text + digits;

  const char* end = text + 8;
  for (; end < text + 19 && *end >= '0' && *end <= '9'; ++end) value = value * 10 + (*end - '0');
  return end;
}

std::string about(std::string_view value, std::size_t column, std::string_view what) {
  return fmt::format("{} in column {} {}", excerpt(value), column + 1, what);
}

}  // namespace

TableParser::TableParser(RowReader from, Dialect dialect, const TableSpec& spec,
                         std::int64_t line_base, TableWriter& out, Classes& classes)
    : reader(std::move(from)),
      dialect_(std::move(dialect)),
      spec_(spec),
      line_base_(line_base),
      out_(out),
      classes_(classes) {
  // The short cut takes the ends from the first two columns, and then the values in their order.
  const auto& values = dialect_.values;
  const bool points =
      dialect_.decimal == '.' || (dialect_.decimal == 0 && dialect_.separator != ';');
  may_be_plain_ = dialect_.keys == std::vector{0UL, 1UL} && preamble_.rows_are_edges() &&
                  dialect_.unused.empty() && !spec.integers &&
                  std::ranges::adjacent_find(values, std::greater_equal()) == values.end() &&
                  (values.empty() || (points && values[0] >= 2));
}

bool TableParser::parse_until(std::uint64_t stop) {
  for (Row row; reader.offset() < stop;) {
    line = reader.lines() + 1;
    if (may_be_plain_) parse_plain_lines(stop);
    if (reader.offset() >= stop) break;
    line = reader.lines() + 1;
    if (!reader.next(row)) {
      if (asymmetry_ == 0 || spec_.text.ignore_counts) return false;
      throw BadRow(
          "an edge is listed at one end only; is the file cut off, or an empty line lost?");
    }
    if (!row.comment.empty()) {
      check_comment(row.comment);
    } else if (preamble_.format == Format::metis) {
      take_adjacency(row);
    } else if (!row.fields.empty()) {
      preamble_.format == Format::two_rows ? take_ends(row) : take_row(row);
    }
  }
  return true;
}

/// The short cut for nearly every line of a large file: two integers, perhaps some simple columns,
/// and the line end. It stops at any other line, which is then read in full.
void TableParser::parse_plain_lines(std::uint64_t stop) {
  const std::string_view text = reader.lines_ahead();
  const char* start = text.data();
  const char* const text_end = start + text.size();
  const char* const last_start = start + std::min(text.size(), stop - reader.offset());
  const char separator = dialect_.separator;
  const bool bare = dialect_.contents.size() == 2 && !mirrored_;
  KeyWriter& sources = out_.keys[0];
  KeyWriter& destinations = out_.keys[1];

  std::int64_t lines = 0;
  for (; start < last_start; ++lines) {
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    const char* at = take_plain_integer(start, source);
    if (at == nullptr || *at != separator) break;
    at = take_plain_integer(at + 1, destination);
    if (at != nullptr && !bare) at = take_plain_columns(at, text_end);
    if (at == nullptr || !is_line_end(*at)) break;
    if (!sources.is_plain(source) || !destinations.is_plain(destination)) break;
    sources.add_plain(source);
    destinations.add_plain(destination);
    if (!bare) finish_row(source, destination);
    start = at + (*at == '\r' && at + 1 != text_end && at[1] == '\n' ? 2 : 1);
  }
  reader.skip(start - text.data(), lines);
  rows += lines;
}

/// Takes the columns after the second, each after one separator. Null if they are not so simple.
const char* TableParser::take_plain_columns(const char* at, const char* end) {
  for (std::size_t column = 2, taken = 0; column < dialect_.contents.size(); ++column) {
    if (*at++ != dialect_.separator) return nullptr;
    if (taken == reals_.size() || dialect_.values[taken] != column) {
      const char* const field = at;
      while (static_cast<unsigned char>(*at) > '#' && *at != dialect_.separator && *at != '{') ++at;
      if (at == field) return nullptr;
    } else {
      const auto [stop, failure] = std::from_chars(at, end, reals_[taken]);
      if (failure != std::errc() || !(std::abs(reals_[taken++]) < kExactIntegers)) return nullptr;
      at = stop;
    }
  }
  return at;
}

/// A line of METIS has a node's weights, and then each neighbour with the edge's weight.
void TableParser::take_adjacency(const Row& row) {
  const std::size_t first = preamble_.node_values;
  const std::size_t step = 1 + preamble_.edge_values;
  if (++taken_ > preamble_.nodes[0] && row.fields.empty()) return;
  if (row.fields.size() < first || (row.fields.size() - first) % step != 0) {
    throw BadRow(fmt::format("expected {} numbers for a node, and {} for an edge", first, step));
  }
  const std::string_view* const fields = row.fields.data();
  if (dialect_.keys.empty()) return take_row({{fields, fields + first}, first});
  const std::string node = std::to_string(taken_);
  const auto hash = [](std::uint64_t a, std::uint64_t b) { return std::rotl(a * kOdd, 29) * b; };
  Row edge{std::vector<std::string_view>(1 + step, node), 1 + step};
  for (std::size_t at = first; at < row.fields.size(); at += step) {
    std::copy_n(fields + at, step, &edge.fields[1]);
    take_row(edge);
    asymmetry_ += hash(taken_, to_count(edge.at(1))) - hash(to_count(edge.at(1)), taken_);
  }
}

void TableParser::take_ends(const Row& row) {
  if (++taken_ == 1) return sources_.assign(row.fields.begin(), row.fields.end());
  if (taken_ > 2 || row.fields.size() != sources_.size())
    throw BadRow("expected two rows of one length");
  for (std::size_t i = 0; i < sources_.size(); ++i) take_row({{sources_[i], row.fields[i]}, 2});
}

void TableParser::take_row(const Row& row) {
  const bool numbered = spec_.text.names == Names::numbers && dialect_.keys.size() == 1;
  // A spreadsheet's last row, called Total, is no node where names are known to be numbers.
  if (numbered && is_total(row.at(dialect_.keys[0]))) return;
  const Columns& header = dialect_.top.fields;
  if (std::ranges::equal(row.fields, header) && !std::ranges::all_of(header, is_number)) return;
  if (row.fields.size() > dialect_.contents.size() || row.width < dialect_.least_width) {
    throw BadRow(fmt::format(
        "expected {} columns, found {}; quote a field that holds the separator, and "
        "see --header or --node-header for a line of counts and --format for an adjacency list",
        dialect_.contents.size(), row.width));
  }
  std::array<std::uint64_t, 2> ends{};
  for (std::size_t key = 0; key < out_.keys.size(); ++key) {
    const std::size_t column = dialect_.keys[key];
    ends[key] = out_.keys[key].add(row.at(column), is_numeric(dialect_.contents[column]));
  }
  for (std::size_t i = 0; i < reals_.size(); ++i) take_value(i, row.at(dialect_.values[i]));
  for (const std::size_t column : dialect_.unused) {
    if (is_missing(row.at(column)) || !is_number(row.at(column))) continue;
    throw BadRow(about(row.at(column), column,
                       "is in no feature; choose the columns to keep, as with --edge-columns"));
  }
  finish_row(ends[0], ends[1]);
  const std::int64_t place = line_base_ + line;
  if (out_.lines) out_.lines->append(std::as_bytes(std::span(&place, 1)), 1);
  ++rows;
}

void TableParser::take_value(std::size_t i, std::string_view text) {
  if (dialect_.names_classes) {
    integers_[i] = classes_.number_of(text);
    return;
  }
  const auto is = [&](std::string_view what) { return about(text, dialect_.values[i], what); };
  char decimal = dialect_.decimal == ',' ? ',' : '.';
  const char* const open = dialect_.decimal != 0 ? "" : dialect_.separator == ';' ? ".," : ",";
  if (text.find_first_of(open) != std::string_view::npos && to_real(text, ',')) {
    if (to_real(text, '.')) throw BadRow(is("could have either decimal mark; pass --decimal"));
    decimal = ',';
  }
  const std::optional<double> value = to_real(text, decimal);
  if (!value && !is_missing(text)) {
    throw BadRow(
        is(fmt::format("is no number like 0{}5; mend it, or choose the columns", decimal)));
  }
  reals_[i] = value.value_or(NAN);
  const double size = std::abs(reals_[i]);
  if (!spec_.integers && (size < kExactIntegers || !std::isfinite(size))) return;
  const std::string plain = in_c_notation(text, decimal);
  if (spec_.integers) {
    const std::optional<Integer> number = to_integer(plain);
    if (!number || number->magnitude > INT64_MAX) throw OtherKind({.why = is("is no int64")});
    integers_[i] = static_cast<std::int64_t>(number->magnitude) * (number->negative ? -1 : 1);
  } else if (spec_.text.float32) {
    if (size > FLT_MAX) throw BadRow(is("is too large for float32"));
  } else if (plain.find_first_of("eE") == plain.npos &&
             !plain.starts_with(fmt::format("{:.0f}", reals_[i]))) {
    throw OtherKind({.why = is("would be rounded as float64")});
  }
}

/// Adds the values of a row whose keys are in, and its mirror image if it has one.
void TableParser::finish_row(std::uint64_t source, std::uint64_t destination) {
  const ByteView values =
      spec_.integers ? std::as_bytes(std::span(integers_)) : std::as_bytes(std::span(reals_));
  if (out_.values) out_.values->append(values, 1);
  if (!mirrored_ || source == destination) return;
  out_.keys[0].add_plain(destination);
  out_.keys[1].add_plain(source);
  for (std::size_t i = 0; i < reals_.size(); ++i) {
    const int sign = dialect_.values[i] < 2 ? 1 : preamble_.mirror_signs[dialect_.values[i] - 2];
    reals_[i] *= sign;
    integers_[i] *= sign;
  }
  if (out_.values) out_.values->append(values, 1);
}

/// Refuses a comment that may well be a row, since skipping it would lose that row unseen.
void TableParser::check_comment(std::string_view comment) const {
  const Columns words = split_plainly(comment, dialect_.separator);
  if (spec_.text.comments || dialect_.body.empty() || words.size() != dialect_.least_width) return;
  const bool prose = comment.substr(1).starts_with(' ') &&
                     (dialect_.separator != kBlanks || reader.offset() < dialect_.body[0].end);
  const bool failed_cell = is_one_of(words[0], "#N/A #REF! #DIV/0! #VALUE! #NAME?");
  const bool harmless =
      prose || is_numeric(dialect_.contents[0]) || comment == dialect_.top.comment;
  if (harmless && !failed_cell) return;
  throw BadRow(excerpt(comment) + " could be a comment or a row; pass --comments or --no-comments");
}

}  // namespace rondo::graph::detail
