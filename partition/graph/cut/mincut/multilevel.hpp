#pragma once
#include <rondo/partition/graph/cut/mincut/refinement/assignment.hpp>

namespace rondo::graph::detail::mincut {

/// Gives the part of each row.
Task<std::vector<Block>> cut_level(Context& context, const Level& finest, int parts);

}  // namespace rondo::graph::detail::mincut
