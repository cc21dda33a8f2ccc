#pragma once
// The method that the drivers of the actors suite share. Each prints one JSON object.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>

namespace bench {

inline constexpr int kAsks = 100'000;
inline constexpr int kTells = 500'000;
inline constexpr int kRoundTrips = 50'000;
inline constexpr int kIdleActors = 1'000'000;

/// Times several batches, of which the first only warms up.
class Batches {
 public:
  bool more() const { return done_ < times_.size(); }
  bool warm() const { return done_ > 0; }
  void start() { began_ = Clock::now(); }
  void stop() {
    times_[done_++] = std::chrono::duration<double, std::nano>(Clock::now() - began_).count();
  }
  double median_ns_each(int count) {
    std::sort(times_.begin() + 1, times_.end());
    return times_[times_.size() / 2] / count;
  }

 private:
  using Clock = std::chrono::steady_clock;
  std::array<double, 6> times_{};
  std::size_t done_ = 0;
  Clock::time_point began_;
};

/// With the allocator's own overhead.
inline double heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

inline void report(double value, double extra = 0) {
  std::printf("{\"value\": %.3f, \"extra\": %.6f}\n", value, extra);
}

}  // namespace bench
