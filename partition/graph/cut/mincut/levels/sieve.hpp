#pragma once
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>

namespace rondo::graph::detail::mincut {

/// Sparsifies a graph. An edge's chance to stay is in proportion to the shares that it has of the
/// weight at its two ends, so a node with few edges keeps them all. One that stays by luck gains
/// the weight of those that do not, so cuts keep their size.
struct Sieve {
  struct End {
    Node id = 0;
    /// The chance that a unit of weight gets from this end.
    float reach = 0;
  };

  /// `strength` is the weight of all the node's arcs.
  End end(Node id, std::int64_t strength) const {
    return {id, static_cast<float>(degree / 2 / static_cast<double>(std::max(strength, 1L)))};
  }

  /// An arc's new weight, or 0. It is the same both ways.
  Weight operator()(End one, End other, Weight weight) const {
    const float chance = std::min(static_cast<float>(weight) * (one.reach + other.reach), 1.0F);
    const std::uint64_t lot =
        hash(seed, std::uint64_t{std::min(one.id, other.id)} << 32 | std::max(one.id, other.id));
    // Rounded up or down by lot, as small weights would otherwise all err one way.
    const double raised = weight / double{chance} + static_cast<int>(lot & 0xFF) / 256.0;
    const bool stays = static_cast<float>(static_cast<int>(lot >> 40)) < chance * 0x1p24F;
    return static_cast<Weight>(std::min<double>(raised, UINT32_MAX)) * Weight{stays};
  }

  /// About the most arcs that a node keeps, on average.
  double degree;
  std::uint64_t seed;
};

/// Sifts a level until it has at most about that many arcs.
Task<> sparsify(Context& context, Level& level, std::int64_t most, std::uint64_t seed);

}  // namespace rondo::graph::detail::mincut
