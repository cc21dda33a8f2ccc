#pragma once
#include <rondo/partition/dag/search/problem.hpp>

namespace rondo::dag::detail {

/// A score that no plan beats, found in little more than one pass. `kNoPlan` if none can exist.
Score quick_bound(const Problem& problem);

}  // namespace rondo::dag::detail
