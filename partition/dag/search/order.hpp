#pragma once
#include <rondo/partition/dag/search/network.hpp>

namespace rondo::dag::detail {

/// An order of the steps in which few tensors wait for their readers, and which takes the parts of
/// `guide` one after another. A step comes just before its first reader, unless it ends a branch or
/// shrinks its input a great deal: then it comes as early as it can. A `variation` above 0 seeds
/// other choices between branches.
std::vector<int> narrow_order(const Network& network, const std::vector<int>& guide, int variation);

}  // namespace rondo::dag::detail
