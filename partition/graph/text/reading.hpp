#pragma once
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/names/named_edges.hpp>
#include <rondo/partition/graph/route/team.hpp>

namespace rondo::graph::detail {

/// Has every rank read an equal share of the files' bytes, and gives this rank's edges. All ranks
/// end with the same kind of name, or throw the error of the first bad line.
Task<std::shared_ptr<NamedEdges>> read_text(Team& team, const TextInput& input,
                                            const std::filesystem::path& scratch);

}  // namespace rondo::graph::detail
