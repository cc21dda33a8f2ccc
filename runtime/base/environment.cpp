#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <cstdlib>

namespace rondo::detail {
namespace {

[[noreturn]] void refuse_value(const char* name, const std::string& value,
                               const std::string& wanted) {
  throw Error(Code::invalid_argument,
              fmt::format("{} is \"{}\", but must be {}", name, value, wanted));
}

template <class Number>
bool parse(const std::string& text, Number& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::optional<std::string> env_text(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::uint64_t> env_number(const char* name, std::uint64_t most) {
  const std::optional<std::string> text = env_text(name);
  if (!text) return std::nullopt;
  std::uint64_t number = 0;
  if (!parse(*text, number) || number > most) {
    refuse_value(name, *text, fmt::format("a whole number from 0 to {}", most));
  }
  return number;
}

std::optional<Duration> env_seconds(const char* name) {
  const std::optional<std::string> text = env_text(name);
  if (!text) return std::nullopt;
  double seconds = 0;
  if (!parse(*text, seconds) || !(seconds >= 0)) {
    refuse_value(name, *text, "a number of seconds, or 0 for no limit");
  }
  if (seconds == 0 || seconds > 1e9) return forever;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

std::optional<std::size_t> env_choice(const char* name, std::span<const std::string_view> choices) {
  const std::optional<std::string> text = env_text(name);
  if (!text) return std::nullopt;
  std::string listed;
  for (std::size_t i = 0; i < choices.size(); ++i) {
    if (::strcasecmp(text->c_str(), std::string(choices[i]).c_str()) == 0) return i;
    listed += fmt::format("{}{}", i == 0 ? "" : i + 1 < choices.size() ? ", " : " or ", choices[i]);
  }
  refuse_value(name, *text, listed);
}

}  // namespace rondo::detail
