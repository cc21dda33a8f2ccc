#pragma once
#include <rondo/runtime/rank.hpp>

#include <functional>

#include "soak/journal.hpp"

namespace rondo::soak {

/// The program of a simulated rank and of a real one: rounds of traffic that are drawn from a seed
/// and checked against serial answers. After an error the survivors shrink, and go on.
struct Workload {
  Task<> run(Rank& rank) const;

  std::uint64_t seed = 0;
  int most_elements = 0;      ///< In a buffer. Most have far fewer.
  int small_chunk_bytes = 0;  ///< For half of the groups, to reach the paths of large buffers.
  /// One round in so many has a mishap: a rank cancels its call, makes a wrong one, or is late.
  int mishap_odds = 0;
  bool may_dawdle = false;  ///< Only in virtual time is it certain who is late.
  Duration longest_cancelled_call{};
  Duration mean_pause{};  ///< After a round.
  bool needs_majority = true;
  /// Asked every few rounds. The job ends once any rank says no.
  std::function<bool(std::int64_t rounds, int survivors)> wants_more;
  std::function<void(Entry)> note;
};

}  // namespace rondo::soak
