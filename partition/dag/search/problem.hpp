#pragma once
#include <rondo/partition/dag/search/devices.hpp>

#include <compare>

namespace rondo::dag::detail {

/// What a search makes least.
enum class Goal : std::uint8_t {
  bytes,   ///< The bytes moved, then the number of parts.
  parts,   ///< The number of parts alone.
  load,    ///< The busiest part's work.
  memory,  ///< The largest part's memory.
};

/// Less is better.
struct Score {
  std::uint64_t cost = 0;
  int parts = 0;
  auto operator<=>(const Score&) const = default;
};

inline constexpr Score kNoPlan{kNoLimit, Devices::kAnyNumber};

struct Problem {
  /// Whether the cost is that of the worst part. Then the number of parts breaks no ties.
  bool is_bottleneck() const noexcept { return goal == Goal::load || goal == Goal::memory; }
  /// The cost of some parts that cost `cost`, and one more.
  std::uint64_t with_part(std::uint64_t cost, Bytes received, std::uint64_t work,
                          Bytes memory) const noexcept {
    if (is_bottleneck()) return std::max(cost, goal == Goal::load ? work : memory);
    return goal == Goal::bytes ? cost + received : 0;
  }
  Score score(std::uint64_t cost, int parts) const { return {cost, is_bottleneck() ? 0 : parts}; }

  /// The most memory and work that a part can have in a plan that costs `ceiling` or less.
  Bytes most_memory(std::uint64_t ceiling) const {
    return std::min(devices.largest(), goal == Goal::memory ? ceiling : kNoLimit);
  }
  std::uint64_t most_work(std::uint64_t ceiling) const {
    return std::min(work_limit, goal == Goal::load ? ceiling : kNoLimit);
  }

  const Network& network;
  Devices devices;
  Goal goal = Goal::bytes;
  std::uint64_t work_limit = kNoLimit;
};

/// Nothing if there is no assignment, or it breaks a limit.
inline std::optional<Score> score_of(const Problem& problem,
                                     const std::optional<Assignment>& assignment) {
  if (!assignment) return std::nullopt;
  const std::vector<Measure> parts = measure_parts(problem.network, *assignment);
  if (!problem.devices.assign(parts)) return std::nullopt;
  std::uint64_t cost = 0;
  for (const Measure& part : parts) {
    if (part.work > problem.work_limit) return std::nullopt;
    cost = problem.with_part(cost, part.received, part.work, part.memory.total());
  }
  return problem.score(cost, static_cast<int>(parts.size()));
}

/// How many bins of `size` it takes to hold `amount`, at the least.
inline std::uint64_t bins_for(std::uint64_t amount, std::uint64_t size) {
  return amount == 0 ? 0 : (amount - 1) / std::max<std::uint64_t>(size, 1) + 1;
}

/// Searches are limited by counting what they do, never by a clock, so that plans are repeatable.
/// A unit is about one tensor looked at.
struct Effort {
  bool is_spent() const noexcept { return left < 0; }
  void spend(std::size_t units) noexcept { left -= static_cast<std::int64_t>(units); }
  std::int64_t left;
};

}  // namespace rondo::dag::detail
