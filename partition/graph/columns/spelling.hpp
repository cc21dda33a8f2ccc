#pragma once
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace rondo::graph::detail {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// What is wrong with the row being read. Whoever knows the row's line number adds it.
struct BadRow : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An integer of up to 64 bits and a sign.
struct Integer {
  std::uint64_t magnitude = 0;
  bool negative = false;
  /// Whether it was spelled as it prints: "7", but not "007", "+7", "7.0" or "7e0".
  bool plain = true;
};

/// The exact value of a decimal number, if it is whole and fits. R writes the id 100000 as
/// "1e+05", pandas may write "100000.0", and NumPy "1.000000000000000000e+05".
std::optional<Integer> to_integer(std::string_view text);
/// The same for a number of things, or else -1.
std::int64_t to_count(std::string_view text);

/// A number whose decimal mark is `decimal`, as C would write it. The other of '.' and ',', a space
/// or an apostrophe may stand between groups of three digits. True is 1 and false is 0.
std::string in_c_notation(std::string_view text, char decimal);
std::optional<double> to_real(std::string_view text, char decimal);
/// Whether `text` is a number with either mark.
bool is_number(std::string_view text);
/// Whether `text` is a whole number of any length.
bool is_whole(std::string_view text);
/// Whether `text` is empty, or a customary sign that there is no value, such as "NA".
bool is_missing(std::string_view text);

/// Whether `text` is what stands before a row of sums.
bool is_total(std::string_view text);

/// A label's letters and digits in lower case, so that "Source ID" is "sourceid".
std::string folded(std::string_view label);
/// `list` has spaces between its words.
bool is_one_of(std::string_view word, std::string_view list);

/// A piece of a user's file, fit for a message: in quotes, shortened, and on one line.
std::string excerpt(std::string_view text);

}  // namespace rondo::graph::detail
