#pragma once
#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {

/// Moves nodes between blocks, and ends at the best score that it has seen.
Task<> refine(Assignment& assignment, bool thorough, std::uint64_t seed);

}  // namespace rondo::graph::detail::mincut
