#include <rondo/partition/graph/shuffle/progress.hpp>
#include <rondo/runtime/rank.hpp>

#include <fmt/core.h>

#include <ostream>

namespace rondo::graph::detail {

Progress::Progress(std::ostream* log, bool shows_steps)
    : log_(log),
      shows_steps_(shows_steps),
      began_(this_rank().now()),
      next_(began_ + std::chrono::seconds(1)) {}

Progress::~Progress() {
  if (is_shown_) write("");
}

void Progress::write(const std::string& text) {
  // A launcher passes on whole lines, so the cursor goes up a line and not back along one.
  const char* const erase = std::exchange(is_shown_, false) ? "\x1b[A\x1b[K" : "";
  if (log_ != nullptr) *log_ << erase + text << std::flush;
}

void Progress::show(std::int64_t done, std::int64_t total) {
  if (!shows_steps_) return;
  const Duration now = this_rank().now();
  if (now < next_) return;
  next_ = now + std::chrono::milliseconds(200);
  say(fmt::format("{}{}, {:.0f} s so far", activity_,
                  total > 0 ? fmt::format(" {}%", done * 100 / total) : "",
                  rondo::detail::to_seconds(now - began_)));
  is_shown_ = true;
}

}  // namespace rondo::graph::detail
