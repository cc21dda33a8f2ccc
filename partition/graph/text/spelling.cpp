#include <rondo/partition/graph/text/spelling.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <locale>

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

/// A number, taken apart.
struct Decimal {
  bool negative = false;
  std::string_view whole;
  std::string_view fraction;
  int exponent = 0;
};

std::optional<Decimal> to_decimal(std::string_view text, std::string_view points) {
  Decimal number{.negative = text.starts_with('-')};
  take(text, "+-");
  number.whole = take_digits(text);
  if (take(text, points)) number.fraction = take_digits(text);
  if (number.whole.empty() && number.fraction.empty()) return std::nullopt;
  if (take(text, "eE")) {
    const bool down = text.starts_with('-');
    take(text, "+-");
    const std::string_view digits = take_digits(text);
    if (digits.empty() || digits.size() > 3) return std::nullopt;
    std::from_chars(digits.data(), digits.data() + digits.size(), number.exponent);
    if (down) number.exponent = -number.exponent;
  }
  return text.empty() ? std::optional(number) : std::nullopt;
}

std::optional<double> to_plain_real(std::string_view text) {
  double value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  return failure == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

const auto& utf8_codec() {
  return std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
}

}  // namespace

std::optional<Integer> to_integer(std::string_view text) {
  const auto number = to_decimal(text, ".");
  if (!number) return std::nullopt;

  std::uint64_t value = 0;
  auto places = static_cast<std::ptrdiff_t>(number->whole.size()) + number->exponent;
  const auto append = [&](char digit) {
    if (places-- <= 0) return digit == '0';
    return !__builtin_mul_overflow(value, 10U, &value) &&
           !__builtin_add_overflow(value, digit - '0', &value);
  };
  for (const std::string_view digits : {number->whole, number->fraction}) {
    for (const char digit : digits) {
      if (!append(digit)) return std::nullopt;
    }
  }
  while (places > 0) {
    if (!append('0')) return std::nullopt;
  }

  const bool negative = number->negative && value != 0;
  const bool plain = number->whole.size() + (negative ? 1 : 0) == text.size() &&
                     (text.size() == 1 || !number->whole.starts_with('0'));
  return Integer{.magnitude = value, .negative = negative, .plain = plain};
}

bool is_number(std::string_view text) { return to_decimal(text, ".,").has_value(); }

std::optional<double> to_real(std::string_view text, char decimal) {
  if (decimal == '.' || text.find('.') == std::string_view::npos) {
    if (const std::optional<double> value = to_plain_real(text)) return value;
  }
  if (is_one_of(text, {"true", "True", "TRUE"})) return 1;
  if (is_one_of(text, {"false", "False", "FALSE"})) return 0;

  // It is written out again as C would.
  constexpr std::string_view kMinusSign = "\u2212";
  std::string plain = text.starts_with('-') || text.starts_with(kMinusSign) ? "-" : "";
  if (!take(text, "+-") && !plain.empty()) text.remove_prefix(kMinusSign.size());
  const std::string_view lead = take_digits(text);
  plain += lead;
  const bool may_group = !lead.empty() && lead.size() <= 3 && lead[0] != '0';
  while (take_group_mark(text, decimal)) {
    const std::string_view group = take_digits(text);
    if (!may_group || group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (take(text, {&decimal, 1})) plain += '.';
  return text.starts_with('-') ? std::nullopt : to_plain_real(plain.append(text));
}

bool is_value(std::string_view text) { return to_real(text, '.') || to_real(text, ','); }

bool is_missing(std::string_view text) {
  return is_one_of(text, {"", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL",
                          "null", "None", "\\N", "-", "?"});
}

std::string folded(std::string_view label) {
  std::string word;
  for (const char c : label) {
    if (c >= 'A' && c <= 'Z') word += static_cast<char>(c - 'A' + 'a');
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c & 0x80) != 0) word += c;
  }
  return word;
}

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<std::u32string> to_utf32(std::string_view text) {
  std::u32string wide(text.size(), U'\0');
  std::mbstate_t state{};
  const auto* begin = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = begin;
  char32_t* written = wide.data();
  utf8_codec().in(state, begin, begin + text.size(), read, wide.data(), wide.data() + wide.size(),
                  written);
  if (read != begin + text.size()) return std::nullopt;
  wide.resize(written - wide.data());
  return wide;
}

std::string to_utf8(std::u32string_view text) {
  std::u8string narrow(text.size() * 4, u8'\0');
  std::mbstate_t state{};
  const char32_t* read = text.data();
  char8_t* written = narrow.data();
  utf8_codec().out(state, text.data(), text.data() + text.size(), read, narrow.data(),
                   narrow.data() + narrow.size(), written);
  return {narrow.data(), written};
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  std::size_t size = std::min(text.size(), kMostBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // Whole letters.
  const bool utf8 = to_utf32(text.substr(0, size)).has_value();
  std::string shown;
  for (const unsigned char byte : text.substr(0, size)) {
    if (byte == '\t') {
      shown += "\\t";
    } else if (byte < 0x20 || byte == 0x7F || (byte > 0x7F && !utf8)) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += static_cast<char>(byte);
    }
  }
  return fmt::format("\"{}{}\"", shown, size < text.size() ? "..." : "");
}

}  // namespace rondo::graph::detail
