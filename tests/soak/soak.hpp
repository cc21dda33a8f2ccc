#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::soak {

struct Settings {
  std::uint64_t first_seed = 0;
  std::uint64_t seeds = 100'000;
  std::uint64_t seconds = 1800;
  std::uint64_t pause_ms = 50;
  std::uint64_t replacements = 10'000;
};

// Each prints what it did and what went wrong, and says whether all was well.
bool soak_simulated(const Settings& settings);
bool soak_real(const Settings& settings);
bool soak_elastic(const Settings& settings);

/// The launcher or a rank of one of the real jobs, which run this program again. Gives an exit
/// code.
int play_part(const std::vector<std::string>& arguments);
/// The same for a rank of the real elastic job.
int play_member(std::int64_t replacements);

}  // namespace rondo::soak
