#pragma once
#include <asio/io_context.hpp>
#include <asio/thread_pool.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace rondo::detail {

/// Merges the ranks' pipes into one of the launcher's own streams, in whole lines.
///
/// That stream is shared with other programs, so it cannot be made non-blocking, and a stalled
/// reader must not keep the launcher from its other duties. A thread does the writing. A pipe is
/// not read again until its last text is out, so a slow reader slows the ranks.
class LineMerger {
 public:
  /// A longer line goes out in pieces, between which other ranks may write.
  static constexpr std::size_t kLongestLineBytes = std::size_t{64} << 20;

  LineMerger(asio::io_context& io, int destination);
  ~LineMerger();

  /// Takes over PIPE. If it MAY_PROMPT, a terminal is shown a line that stays unfinished.
  void add(int pipe, bool may_prompt);
  /// Passes on what the pipes hold now, and calls DONE once that is written.
  void finish(std::function<void()> done);
  /// Writes a line of the launcher's own, and then calls DONE.
  void say(const std::string& line, std::function<void()> done);
  /// The errno of the write that failed, or 0. After one the pipes close, as a shell's would.
  int write_error() const { return write_error_; }

 private:
  class Source;
  void write(const Source* source, std::string text, std::function<void()> done);
  void source_closed();

  asio::io_context& io_;
  int destination_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<char> scratch_;
  std::size_t open_sources_ = 0;
  const Source* mid_line_ = nullptr;  // Whose line was left without its newline.
  std::function<void()> on_finished_;
  int write_error_ = 0;
  std::optional<asio::thread_pool> writer_;  // Started late, as ranks are forked from one thread.
};

}  // namespace rondo::detail
