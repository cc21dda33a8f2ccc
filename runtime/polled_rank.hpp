#pragma once
#include <rondo/runtime/app.hpp>
#include <rondo/runtime/options.hpp>

#include <memory>

namespace rondo {

/// A rank inside an event loop that is not Asio's, such as libuv's or a bare epoll. Watch
/// `descriptor()` for reading, level-triggered, and call `poll()` whenever it is readable.
class PolledRank {
 public:
  /// Nothing runs before the first `poll`. Throws for wrong options.
  explicit PolledRank(App app, const Options& options = {});
  PolledRank(PolledRank&& other) noexcept;
  PolledRank& operator=(PolledRank&& other) noexcept;
  /// If the rank has not ended, its tasks are cancelled, and the other ranks see it as dead.
  ~PolledRank();

  /// Stands for all of the rank's sockets and timers. It stays this object's.
  int descriptor() const noexcept;
  /// Does a bounded amount of work, and never waits. Gives false once the rank has ended; if it
  /// failed, throws that failure instead.
  bool poll();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rondo
