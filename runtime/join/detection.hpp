#pragma once
#include <rondo/runtime/join/settings.hpp>

namespace rondo::detail {

inline constexpr int kLargestJob = 1 << 20;

/// Fills in the rank, the size and, unless `settings` has one, the rendezvous, from whichever
/// launcher started this process. Throws `Code::invalid_argument` if its variables are half set,
/// or would make separate jobs of what may be the ranks of one.
void find_launcher(Settings& settings);

/// Unsets the variables by which `find_launcher` knows other launchers than rondo's.
void hide_other_launchers();

}  // namespace rondo::detail
