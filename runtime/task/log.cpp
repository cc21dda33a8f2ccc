#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/task/engine.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <array>
#include <cstdio>

namespace rondo::detail {
namespace {
constexpr std::array<std::string_view, 5> kNames{"off", "error", "warning", "info", "debug"};
}  // namespace

Level log_level() {
  static const auto level = static_cast<Level>(
      env_choice("RONDO_LOG", kNames).value_or(static_cast<std::size_t>(Level::warning)));
  return level;
}

void write_log(Level level, const std::string& text) {
  std::string who;
  if (current_pool != nullptr) {
    const Loop& loop = Loop::current();
    const Engine& engine = loop.engine();
    if (engine.numbered > 1) who = fmt::format("rank {} ", engine.id);
    who += fmt::format("at {}: ", to_text(loop.now()));
  }
  const std::string line =
      fmt::format("rondo: {}{}: {}\n", who, kNames[static_cast<std::size_t>(level)], text);
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace rondo::detail
