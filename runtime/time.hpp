#pragma once
#include <chrono>

namespace rondo {

/// A length of time, and also a moment, counted from the rank's start. In a simulation it is
/// virtual. Any integral `std::chrono` duration converts to it.
using Duration = std::chrono::nanoseconds;

/// A limit that never passes.
inline constexpr Duration forever = Duration::max();

namespace detail {
constexpr double to_seconds(Duration length) {
  return std::chrono::duration<double>(length).count();
}
}  // namespace detail

}  // namespace rondo
