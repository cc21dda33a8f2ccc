#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>
#include <iosfwd>
#include <string>

namespace rondo::graph::detail {

/// What a partitioning tells its user: lines that stay, and below them a line of progress.
class Progress {
 public:
  /// With no `log`, it is silent.
  Progress(std::ostream* log, bool shows_steps);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void say(const std::string& line) { write("rondo: " + line + '\n'); }
  /// Names what the ranks do from now on.
  void begin(std::string activity) { activity_ = std::move(activity); }
  /// `total` is 0 if it is not known.
  void show(std::int64_t done, std::int64_t total);

 private:
  /// Writes over the line of progress, if there is one.
  void write(const std::string& text);

  std::ostream* log_;
  bool shows_steps_;
  std::string activity_;
  Duration began_;
  Duration next_;
  bool is_shown_ = false;
};

}  // namespace rondo::graph::detail
