#pragma once
#include <rondo/partition/graph/store.hpp>

namespace rondo::tools {

/// An SVG of a matrix whose cell (a, b) is how many nodes of part b are in the halo of part a: the
/// rows that a needs from b in each round of message passing. Over 64 parts share cells.
std::string draw_traffic(const std::vector<graph::PartStatistics>& parts);

}  // namespace rondo::tools
