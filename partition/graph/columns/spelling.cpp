#include <rondo/partition/graph/columns/spelling.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace rondo::graph::detail {
namespace {

bool take(std::string_view& text, std::string_view any_of) {
  if (text.empty() || any_of.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// Takes what may stand between groups of digits: the other mark, an apostrophe, or a space.
bool take_group_mark(std::string_view& text, char decimal) {
  for (const std::string_view wide : {"\u00A0", "\u202F", "\u2019"}) {
    if (!text.starts_with(wide)) continue;
    text.remove_prefix(wide.size());
    return true;
  }
  return take(text, decimal == '.' ? ", '" : ". '");
}

bool parse_all(std::string_view text, auto& value) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  return failure == std::errc() && end == text.end();
}

}  // namespace

std::optional<Integer> to_integer(std::string_view text) {
  const bool minus = text.starts_with('-');
  const std::string_view rest = text.substr(minus || text.starts_with('+') ? 1 : 0);
  Integer number;
  if (!parse_all(rest, number.magnitude)) {
    static_assert(std::numeric_limits<long double>::digits >= 64);
    long double real = 0;
    const bool digits = rest.find_first_not_of("0123456789.eE+-") == std::string_view::npos;
    if (!digits || !parse_all(rest, real) || real < 0 || real >= 0x1p64L) return std::nullopt;
    if (real != std::trunc(real)) return std::nullopt;
    return Integer{static_cast<std::uint64_t>(real), minus && real != 0, false};
  }
  number.negative = minus && number.magnitude != 0;
  number.plain = text == "0" || (text[0] != '+' && rest[0] != '0');
  return number;
}

std::int64_t to_count(std::string_view text) {
  const Integer number = to_integer(text).value_or(Integer{.negative = true});
  return number.negative || number.magnitude >> 58 != 0
             ? -1
             : static_cast<std::int64_t>(number.magnitude);
}

std::string in_c_notation(std::string_view text, char decimal) {
  if (is_one_of(text, "true True TRUE")) return "1";
  if (is_one_of(text, "false False FALSE")) return "0";
  constexpr std::string_view kMinusSign = "\u2212";
  std::string plain = text.starts_with('-') || text.starts_with(kMinusSign) ? "-" : "";
  if (!take(text, "+-") && !plain.empty()) text.remove_prefix(kMinusSign.size());
  const std::string_view lead = take_digits(text);
  plain += lead;
  const bool may_group = !lead.empty() && lead.size() <= 3 && lead[0] != '0';
  while (take_group_mark(text, decimal)) {
    const std::string_view group = take_digits(text);
    if (!may_group || group.size() != 3) return {};
    plain += group;
  }
  if (take(text, {&decimal, 1})) plain += '.';
  plain += take_digits(text);
  if (take(text, "dD")) plain += 'e';  // Fortran's exponent.
  return plain.empty() && text.starts_with('-') ? "" : plain.append(text);
}

std::optional<double> to_real(std::string_view text, char decimal) {
  double value = 0;
  if (decimal == '.' && parse_all(text, value)) return value;
  return parse_all(in_c_notation(text, decimal), value) ? std::optional(value) : std::nullopt;
}

bool is_number(std::string_view text) { return to_real(text, '.') || to_real(text, ','); }

bool is_whole(std::string_view text) {
  return to_integer(text) || (!take_digits(text).empty() && text.empty());
}

bool is_missing(std::string_view text) {
  return text.find_first_not_of('-') == std::string_view::npos ||
         (text.size() <= 4 &&
          is_one_of(text, "NA N/A n/a na #N/A <NA> NaN nan NAN NULL null None \\N ?"));
}

bool is_total(std::string_view text) { return is_one_of(folded(text), "total totals grandtotal"); }

std::string folded(std::string_view label) {
  std::string word;
  for (const char c : label) {
    if (c >= 'A' && c <= 'Z') word += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0) word += c;
  }
  return word;
}

bool is_one_of(std::string_view word, std::string_view list) {
  for (std::size_t at = 0, end = 0; at < list.size(); at = end + 1) {
    end = std::min(list.find(' ', at), list.size());
    if (list.substr(at, end - at) == word) return true;
  }
  return false;
}

std::string excerpt(std::string_view text) {
  std::size_t size = std::min(text.size(), 60UL);
  while (size > 56 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // Whole letters.
  return fmt::format("{:?}{}", text.substr(0, size), size < text.size() ? "..." : "");
}

}  // namespace rondo::graph::detail
