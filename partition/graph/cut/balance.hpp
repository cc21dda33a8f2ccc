#pragma once
#include <rondo/partition/graph/shuffle/context.hpp>
#include <rondo/partition/graph/shuffle/table.hpp>

namespace rondo::graph::detail {

/// Cuts `nodes` ids into ranges that get equally many rows of `tables`: each cut is at the node
/// that comes nearest to its share.
Task<RangeBook> balance_rows(Context& context, std::vector<Table> tables, std::int64_t nodes,
                             int parts);

}  // namespace rondo::graph::detail
