#pragma once
#include <rondo/runtime/time.hpp>

namespace rondo::detail {

/// What the kernel has seen of the way to the other host of a connection.
struct Path {
  /// For one of TCP's. Any other gives the defaults.
  static Path of(int descriptor);

  Duration round_trip{};       ///< The shortest.
  Duration silence = forever;  ///< Since anything came, if only an acknowledgement.
};

}  // namespace rondo::detail
