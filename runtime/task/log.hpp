#pragma once
#include <rondo/runtime/log.hpp>

namespace rondo::detail {

/// From RONDO_LOG, which is read once. Throws `Code::invalid_argument` if that names no level.
LogLevel level_of_environment();
LogLevel log_level();
void write_log(const LogRecord& record);
/// The same with the current rank's time, and its number unless it is alone.
void write_log(LogLevel level, const std::string& text);

/// `text` is called only if the line is wanted.
template <class Text>
void log(LogLevel level, Text text) {
  if (level <= log_level()) write_log(level, text());
}

}  // namespace rondo::detail
