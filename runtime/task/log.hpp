#pragma once
#include <cstdint>
#include <string>

namespace rondo::detail {

enum class Level : std::uint8_t { off, error, warning, info, debug };

/// From RONDO_LOG, which is read once. Throws `Code::invalid_argument` if that names no level.
Level log_level();
/// One line on stderr, with the current rank's time, and its number unless it is alone.
void write_log(Level level, const std::string& text);

/// `text` is called only if the line is wanted.
template <class Text>
void log(Level level, Text text) {
  if (level <= log_level()) write_log(level, text());
}

}  // namespace rondo::detail
