#pragma once
#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Numbers the distinct names in all ranks' `keys` in sorted order, and leaves the ids in `keys`.
/// Gives this rank's run of the names: those of all ranks, end to end, are in id order.
Task<ColumnPtr> number_nodes(Context& context, const std::vector<Keys*>& keys, const Naming& naming,
                             const std::filesystem::path& scratch);

}  // namespace rondo::graph::detail
