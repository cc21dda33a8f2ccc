#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rondo::graph::detail {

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

/// Whether `text` is a number of any kind, with a decimal point or a decimal comma.
bool is_number(std::string_view text);

/// Converts between encodings. `to_utf32` gives nothing for bytes that are not UTF-8.
std::optional<std::u32string> to_utf32(std::string_view text);
std::string to_utf8(std::u32string_view text);

/// A piece of a user's file, fit for a message: in quotes, shortened, and on one line.
std::string excerpt(std::string_view text);

}  // namespace rondo::graph::detail
