#pragma once
#include <rondo/partition/dag/search/network.hpp>

namespace rondo::dag::detail {

/// The path through the network that holds the most, in rising order.
std::vector<int> heaviest_path(const Network& network);

/// How much of a network a skeleton leaves out.
enum class Pruning : std::uint8_t {
  leaves,       ///< Lone steps that only feed, or only hang from, a longer branch.
  light_steps,  ///< Those, and what is off the heaviest path and makes very little.
  branches,     ///< All that is off the heaviest path.
};

/// A network without some of its steps, which leaves it far fewer cuts. Any plan for the whole is a
/// plan for the skeleton that needs no more memory, work, bytes or parts, so the skeleton's optimum
/// is a lower bound.
class Skeleton {
 public:
  Skeleton(const Network& whole, Pruning pruning);
  Skeleton(const Skeleton&) = delete;
  Skeleton& operator=(const Skeleton&) = delete;

  const Network& network() const noexcept { return network_; }
  /// The whole network's parts for a plan of the skeleton. They are in order, but may not fit.
  Assignment flesh_out(const Assignment& assignment) const;

 private:
  const Network& whole_;
  std::vector<int> kept_;
  Graph graph_;
  Network network_;
};

}  // namespace rondo::dag::detail
