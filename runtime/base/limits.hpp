#pragma once
#include <rondo/runtime/time.hpp>

#include <cstdint>

namespace rondo::detail {

struct Limits {
  /// How long a collective, or the rendezvous, may make no progress.
  Duration timeout = std::chrono::minutes(30);
  std::uint64_t largest_message = std::uint64_t{2} << 30U;

  /// When a wait that may time out first says who is late.
  static constexpr Duration kWarnAfter = std::chrono::minutes(1);
};

}  // namespace rondo::detail
