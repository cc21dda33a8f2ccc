#pragma once
#include <rondo/runtime/task/loop.hpp>

namespace rondo::detail {

/// Adds up the time during which any task uses it. It goes by the clock's ticks, which cost almost
/// nothing to read. So one short stretch counts as none or as a whole tick, and many are right.
class Stopwatch {
 public:
  void start(const Loop& loop) {
    if (users_++ == 0) since_ = loop.last_tick();
  }
  void stop(const Loop& loop) {
    if (--users_ == 0) total_ += loop.last_tick() - since_;
  }
  Duration total(const Loop& loop) const {
    return users_ == 0 ? total_ : total_ + (loop.last_tick() - since_);
  }

 private:
  int users_ = 0;
  Duration since_{};
  Duration total_{};
};

}  // namespace rondo::detail
