#pragma once
#include <rondo/partition/dag/graph.hpp>

#include <optional>

namespace rondo::dag {

/// How hard to search.
enum class Strategy : std::uint8_t {
  levels,  ///< Glow's first step: parts are filled level by level.
  glow,    ///< Then Glow's moves and merges. This is the baseline.
  best,    ///< The optimum where it can be found, and never more bytes than the baseline.
};

/// What makes one plan better than another.
enum class Objective : std::uint8_t {
  bytes,  ///< The fewest bytes moved, then the fewest parts.
  load,   ///< The least work in the busiest part, and then as for `bytes`.
};

/// The devices, and what to aim for.
struct SplitOptions {
  /// One size for every device, or one for each of up to 64. Empty is no limit.
  std::vector<Bytes> memory;
  /// The most devices to use. 0 is one for each of several sizes, and otherwise any number.
  int devices = 0;
  Strategy strategy = Strategy::best;
  /// `load` needs a number of devices, and `Strategy::best`.
  Objective objective = Objective::bytes;
};

/// What a part keeps on its device. A tensor counts once, however many operations read it.
struct Footprint {
  Bytes input = 0;     ///< The graph's inputs that it reads, and what other parts send it.
  Bytes output = 0;    ///< What it makes for other parts or for the caller.
  Bytes constant = 0;  ///< The constants that it reads.
  Bytes live = 0;      ///< The peak of all else that it makes, or 0 without `Graph::count_live`.
  Bytes overhead = 0;  ///< `Graph::reserve`, and its operations' overhead.

  Bytes total() const noexcept { return input + output + constant + live + overhead; }
  bool operator==(const Footprint&) const = default;
};

/// The operations that run on one device.
struct Part {
  std::vector<int> operations;  ///< Indices into `Graph::operations`, in running order.
  int device = 0;               ///< Where sizes differ, an index into `SplitOptions::memory`.
  Footprint memory;
  std::uint64_t work = 0;

  bool operator==(const Part&) const = default;
};

/// A plain value. It refers to its graph only by indices.
struct Plan {
  SplitOptions options;     ///< What was asked for.
  std::vector<Part> parts;  ///< Each reads only from those before it.
  /// Bytes moved: each tensor that an operation makes, once for each other part that reads it.
  Bytes communication = 0;
  /// The same for `Strategy::glow`, if that finds a plan.
  std::optional<Bytes> baseline;
  /// No plan has a lower `cost()`. Only `Strategy::best` looks for a bound above 0.
  std::uint64_t lower_bound = 0;
  /// It is proved that no plan is better, in the objective's tie-breaks too.
  bool optimal = false;

  /// What the objective puts first: `communication`, or the busiest part's work.
  std::uint64_t cost() const noexcept;
  /// The most that a better plan could save, as a share of `cost()` from 0 to 1.
  double gap() const noexcept;
};

}  // namespace rondo::dag
