#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace rondo {

/// Each includes those before it.
enum class LogLevel : std::uint8_t { off, error, warning, info, debug };

struct LogRecord {
  /// As it goes to stderr, without the newline.
  std::string line() const;

  LogLevel level = LogLevel::warning;
  std::string text;
  int rank = -1;                   ///< -1 in a job of one, and outside a rank.
  std::optional<Duration> time{};  ///< The rank's own.
};

/// Sends the log of all ranks in this process to `sink`, or if that is empty to stderr again. With
/// a `level`, that takes the place of RONDO_LOG's.
///
/// The sink is called on any thread, one call at a time, and holds its rank up meanwhile. It must
/// not call rondo. If it throws, the line goes to stderr.
void set_log_sink(std::function<void(const LogRecord&)> sink, std::optional<LogLevel> level = {});

}  // namespace rondo
