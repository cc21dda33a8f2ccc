#pragma once
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Moves the batches of `request` into `graph`, and drains its streams into columns that
/// `make_column` gives. Every rank ends with the same tables, some of them empty, whose ids throw
/// on being read unless they are those of nodes. Each node type that they touch has its count.
Task<> take_batches(Context& context, Request& request, RawGraph& graph,
                    const ColumnMaker& make_column);

}  // namespace rondo::graph::detail
