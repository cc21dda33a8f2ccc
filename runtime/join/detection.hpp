#pragma once
#include <rondo/runtime/join/settings.hpp>

namespace rondo::detail {

inline constexpr int kLargestJob = 1 << 20;

/// Fills in the rank, the size and, unless `settings` has one, the rendezvous, from whichever
/// launcher started this process. Throws `Code::invalid_argument` if its variables are half set.
void find_launcher(Settings& settings);

/// Unsets the variables by which `find_launcher` knows other launchers than rondo's.
void hide_other_launchers();

/// The first name in a list of Slurm's, such as "gpu07" in "gpu[07-09,12],login1".
std::string first_slurm_host(std::string_view list);

}  // namespace rondo::detail
