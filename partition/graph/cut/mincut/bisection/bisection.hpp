#pragma once
#include <rondo/partition/graph/cut/mincut/bisection/two_way.hpp>

namespace rondo::graph::detail::mincut {

/// Cuts a graph that one rank holds in two, by a multilevel search of its own, and keeps the best
/// of some tries. Side 0 should get `share` of the loads. The order of a row's arcs affects the
/// result.
Sides bisect(const Graph& graph, double share, const Caps& caps, int tries, std::uint64_t seed);

}  // namespace rondo::graph::detail::mincut
