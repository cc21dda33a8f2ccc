#pragma once
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// How many parts a table of owners speaks of. It fails every rank if an owner is negative, or not
/// below `most`.
Task<int> parts_in(Context& context, const NodeTable& owners, int most);

/// Renumbers nodes as `TableBook::renumbering` does, with no rank holding the whole table, and
/// gives the book of the new ids. `keys` get those, in columns that `make_column` gives.
Task<RangeBook> renumber(Context& context, const NodeTable& owners, int parts,
                         const std::vector<Keys*>& keys, const ColumnMaker& make_column);

}  // namespace rondo::graph::detail
