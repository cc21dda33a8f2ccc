#include <rondo/runtime/wire/schema.hpp>

#include <fmt/core.h>

#include <cctype>

namespace rondo::detail {

// Each value is written as "SpeltValue<Colour::red>" or "SpeltValue<(& unmade.value.Point::x)>",
// and one with no name as "SpeltValue<(Colour)7>". One more follows the last, so that all of them
// end alike.
void write_names(std::string& schema, std::string_view spelling) {
  constexpr std::string_view kMark = "SpeltValue<";
  const auto is_of_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter >= 0x80;
  };
  std::size_t start = spelling.find(kMark);
  for (int place = 0;; ++place) {
    const std::size_t next = spelling.find(kMark, start + 1);
    if (next == std::string_view::npos) return;
    std::string_view value = spelling.substr(start, next - start);
    value = value.substr(0, value.find_last_not_of(">) ", value.rfind('>')) + 1);
    std::size_t first = value.size();
    while (is_of_name(value[first - 1])) --first;
    const std::string_view name = value.substr(first);
    if (!name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
        value[first - 1] != ')') {
      schema += fmt::format(" {}={}", name, place);
    }
    start = next;
  }
}

}  // namespace rondo::detail
