#pragma once
#include <rondo/partition/graph/cut/mincut/edge_reader.hpp>
#include <rondo/partition/graph/cut/mincut/levels/level.hpp>

namespace rondo::graph::detail::mincut {

/// Something that the parts should have equally many of.
struct Constraint {
  Balance kind;
  /// For training nodes and for types.
  std::string type;
};

/// The user's graph as a level, with a load for each constraint. It leaves the input as it is.
Task<Level> finest_level(Context& context, const RawGraph& graph, const Offsets& offsets,
                         std::int64_t nodes, const std::vector<Constraint>& constraints);

}  // namespace rondo::graph::detail::mincut
