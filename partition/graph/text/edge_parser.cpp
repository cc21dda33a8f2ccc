#include <rondo/partition/graph/text/edge_parser.hpp>
#include <rondo/partition/graph/text/spelling.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace rondo::graph::detail {
namespace {

/// Every stored name takes the room of the longest, so one runaway field must not set that.
constexpr std::size_t kLongestName = 4096;
constexpr std::uint64_t kSignBit = std::uint64_t{1} << 63;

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

/// Passes exactly `columns` more fields, each after one separator. Null if they are not so simple.
const char* pass_plain_columns(const char* text, char separator, std::size_t columns) {
  const auto plain = [&](char c) {
    return static_cast<unsigned char>(c) > '#' && c != separator && c != '{';
  };
  for (; columns > 0; --columns) {
    if (*text != separator || !plain(*++text)) return nullptr;
    while (plain(*text)) ++text;
  }
  return text;
}

void check_text_name(std::string_view name) {
  if (name.size() > kLongestName) {
    throw BadRow(fmt::format("the name {} is over {} bytes long", excerpt(name), kLongestName));
  }
  if (std::ranges::all_of(name, [](unsigned char c) { return c > 0 && c < 0x80; })) return;
  if (name.find('\0') != std::string_view::npos) {
    throw BadRow(fmt::format("the name {} holds a NUL byte", excerpt(name)));
  }
  if (!to_utf32(name)) {
    throw BadRow(fmt::format("the name {} is not UTF-8; save the file as UTF-8", excerpt(name)));
  }
}

}  // namespace

EdgeParser::EdgeParser(const File& file, Dialect dialect, std::uint64_t offset,
                       std::optional<std::int64_t> num_nodes, NamedEdges& out)
    : dialect_(std::move(dialect)),
      reader_(file, offset, dialect_.separator),
      num_nodes_(num_nodes),
      out_(out) {}

void EdgeParser::parse_until(std::uint64_t stop) {
  const bool may_be_plain =
      out_.kind != NameKind::text && dialect_.columns >= 2 && dialect_.uses_first_columns();
  while (reader_.offset() < stop) {
    line_ = reader_.lines() + 1;
    if (may_be_plain) parse_plain_lines(stop);
    line_ = reader_.lines() + 1;
    if (reader_.offset() >= stop || !reader_.next(row_)) return;
    parse_row();
  }
}

/// The short cut for nearly every line of a large file: two integers, perhaps some simple columns,
/// and the line end. It stops at any other line, which `parse_row` then reads in full.
void EdgeParser::parse_plain_lines(std::uint64_t stop) {
  const std::string_view text = reader_.lines_ahead();
  const char* line = text.data();
  const char* const text_end = line + text.size();
  const char* const last_start = line + std::min<std::uint64_t>(text.size(), stop - offset());
  const char separator = dialect_.separator;
  const std::size_t other_columns = dialect_.columns - 2;
  const std::uint64_t limit = num_nodes_ ? *num_nodes_ : kSignBit;
  EdgeSpool& edges = out_.integers;

  std::int64_t lines = 0;
  for (; line < last_start; ++lines) {
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    const char* at = take_plain_integer(line, source);
    if (at == nullptr || *at != separator) break;
    at = take_plain_integer(at + 1, destination);
    if (at != nullptr && other_columns > 0) at = pass_plain_columns(at, separator, other_columns);
    if (at == nullptr || !is_line_end(*at) || source >= limit || destination >= limit) break;

    edges.add(static_cast<std::int64_t>(source), static_cast<std::int64_t>(destination));
    if (*at == '\r' && at + 1 != text_end && at[1] == '\n') ++at;
    line = at + 1;
  }
  reader_.skip(line - text.data(), lines);
}

void EdgeParser::parse_row() {
  auto& fields = row_.fields;
  if (!row_.comment.empty()) check_comment();
  if (fields.empty() || std::ranges::equal(fields, dialect_.header)) return;
  if (fields.size() == 1 && dialect_.separator == '\t' && out_.kind != NameKind::text) {
    fields = split_plainly(fields[0], kBlanks);  // A line typed by hand, with spaces for the tab.
  }
  check_columns();

  const std::string_view source = fields[dialect_.ends[0]];
  const std::string_view destination = fields[dialect_.ends[1]];
  if (source.empty() || destination.empty()) {
    throw BadRow(fmt::format("the {} is missing, as column {} is empty",
                             source.empty() ? "source" : "destination",
                             dialect_.ends[source.empty() ? 0 : 1] + 1));
  }
  if (out_.kind == NameKind::text) {
    check_text_name(source);
    check_text_name(destination);
    out_.texts.add(source, destination);
  } else {
    const std::int64_t from = integer_name(source);
    out_.integers.add(from, integer_name(destination));
  }
}

/// Refuses a comment that may well be an edge, since skipping it would lose that edge unseen.
void EdgeParser::check_comment() const {
  const std::string_view comment = row_.comment;
  const auto words = split_plainly(comment, dialect_.separator);
  if (words.size() < 2) return;
  if (words[0] == "#N/A" || words[0] == "#REF!" || words[0] == "#DIV/0!" || words[0] == "#VALUE!" ||
      words[0] == "#NAME?") {
    throw BadRow(fmt::format("column 1 holds the spreadsheet error {}", words[0]));
  }
  if (out_.kind != NameKind::text || words.size() != dialect_.columns) return;
  if (words[0].size() == 1 || is_blank(comment[1]) || comment[1] == comment[0]) return;
  if (labelled_ends(std::vector<std::string>(words.begin(), words.end()))) return;
  throw BadRow(fmt::format(
      "cannot tell whether {} is a comment or an edge; put a space after the {} of a comment, or "
      "quotes round a name",
      excerpt(comment), comment[0]));
}

void EdgeParser::check_columns() {
  const std::size_t found = row_.fields.size();
  const std::size_t needed = std::ranges::max(dialect_.ends) + 1;
  if (found < needed) {
    throw BadRow(fmt::format("expected at least {} columns, found {}{}", needed, found,
                             found == 1 ? ": " + excerpt(row_.fields[0]) : ""));
  }
  if (found == dialect_.columns || found == dialect_.header.size()) return;

  // A separator inside a name shifts the columns, and only their number shows it.
  const bool blanks = dialect_.separator == kBlanks;
  const std::size_t widest = std::max(dialect_.columns, dialect_.header.size());
  if (blanks ? out_.kind == NameKind::text : !dialect_.header.empty() && found > widest) {
    throw BadRow(fmt::format(
        "expected {} columns, found {}; a field that holds the separator needs quotes round it",
        blanks ? dialect_.columns : widest, found));
  }
  if (found > dialect_.header.size() && is_news(Oddity::Topic::uneven_columns)) {
    oddities_.push_back({Oddity::Topic::uneven_columns, line_,
                         fmt::format("this row has {} columns where the first has {}; every row "
                                     "is still read as one edge",
                                     found, dialect_.columns)});
  }
}

std::int64_t EdgeParser::integer_name(std::string_view name) {
  const std::optional<Integer> number = to_integer(name);
  if (num_nodes_ && (!number || number->negative ||
                     number->magnitude >= static_cast<std::uint64_t>(*num_nodes_))) {
    throw BadRow(fmt::format("with {} nodes, an id is a whole number from 0 to {}, but found {}",
                             *num_nodes_, *num_nodes_ - 1, excerpt(name)));
  }
  const auto needs = [&](NameKind kind, std::string_view why) {
    return OtherKind(kind, fmt::format("{} {}", excerpt(name), why));
  };
  if (!number || (number->negative && number->magnitude > kSignBit)) {
    throw needs(NameKind::text, "is not a 64-bit integer, so all ids are text and sort as text");
  }
  if (out_.kind == NameKind::integer && !number->negative && number->magnitude >= kSignBit) {
    throw needs(NameKind::unsigned_integer, "is too large for int64, so all ids are uint64");
  }
  if (out_.kind == NameKind::unsigned_integer && number->negative) {
    throw needs(NameKind::text, "is negative while others need uint64, so all ids are text");
  }
  if (!number->plain && is_news(Oddity::Topic::respelled_id)) {
    oddities_.push_back({Oddity::Topic::respelled_id, line_,
                         fmt::format("ids are taken by value, so {} is {}{}", excerpt(name),
                                     number->negative ? "-" : "", number->magnitude)});
  }
  return static_cast<std::int64_t>(number->negative ? 0 - number->magnitude : number->magnitude);
}

bool EdgeParser::is_news(Oddity::Topic topic) const {
  return std::ranges::find(oddities_, topic, &Oddity::topic) == oddities_.end();
}

}  // namespace rondo::graph::detail
