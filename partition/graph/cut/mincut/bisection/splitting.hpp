#pragma once
#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {

/// Cuts in two each block that is to become several parts. `parts` says how many, and `blocks` has
/// each row's block. Both are left as they then are. `leeway` is as for an `Assignment`.
Task<> split_blocks(Context& context, const Level& level, const Quota& quota, const Numbers& leeway,
                    std::vector<int>& parts, std::vector<Block>& blocks, std::uint64_t seed);

}  // namespace rondo::graph::detail::mincut
