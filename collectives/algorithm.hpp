#pragma once
#include <cstdint>

namespace rondo {

/// How a collective moves its data. algorithms/choice.cpp says which operation has which. The
/// numbers travel between ranks, so they never change.
enum class Algorithm : std::uint8_t {
  automatic,           ///< Picked from the size, the group and its topology.
  direct,              ///< Through memory that all members share.
  hierarchical,        ///< Within each node, among the nodes' leaders, and within each node again.
  ring,                ///< The fewest bytes, in P - 1 steps or twice that.
  halving_doubling,    ///< As few bytes, in 2 log P steps.
  recursive_doubling,  ///< log P steps, each with the whole buffer.
  dissemination,       ///< log P steps, each with all that a rank has heard so far.
  tree,                ///< A binomial tree.
  pairwise,            ///< Each pair of ranks that has something to exchange, in turn.
};

/// Such as "halving_doubling".
const char* to_string(Algorithm algorithm) noexcept;

}  // namespace rondo
