#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <array>
#include <cstdio>

namespace rondo {
namespace detail {
namespace {

constexpr std::array<std::string_view, 5> kNames{"off", "error", "warning", "info", "debug"};

struct Sink {
  static Sink& instance() {
    static Sink& one = *new Sink;  // A rank may log as the process exits.
    return one;
  }

  std::mutex mutex;
  std::function<void(const LogRecord&)> take;
  std::atomic<int> level = -1;
};

}  // namespace

LogLevel level_of_environment() {
  static const auto level = static_cast<LogLevel>(
      env_choice("RONDO_LOG", kNames).value_or(static_cast<std::size_t>(LogLevel::warning)));
  return level;
}

LogLevel log_level() {
  const int chosen = Sink::instance().level;
  return chosen < 0 ? level_of_environment() : static_cast<LogLevel>(chosen);
}

void write_log(const LogRecord& record) {
  try {
    Sink& sink = Sink::instance();
    const std::scoped_lock lock(sink.mutex);
    if (sink.take) return sink.take(record);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the line is not lost.
  }
  const std::string line = record.line() + '\n';
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void write_log(LogLevel level, const std::string& text) {
  LogRecord record{level, text};
  if (current_pool != nullptr) {
    const Loop& loop = Loop::current();
    if (loop.engine().numbered > 1) record.rank = loop.engine().id;
    record.time = std::max(loop.now(), Duration::zero());  // A simulated rank joins before zero.
  }
  write_log(record);
}

}  // namespace detail

std::string LogRecord::line() const {
  return fmt::format("rondo: {}{}{}: {}", rank < 0 ? "" : fmt::format("rank {} ", rank),
                     time ? fmt::format("at {}: ", detail::to_text(*time)) : "",
                     detail::kNames.at(static_cast<std::size_t>(level)), text);
}

void set_log_sink(std::function<void(const LogRecord&)> sink, std::optional<LogLevel> level) {
  detail::Sink& chosen = detail::Sink::instance();
  const std::scoped_lock lock(chosen.mutex);
  chosen.take.swap(sink);
  chosen.level = level ? static_cast<int>(*level) : -1;
}

}  // namespace rondo
