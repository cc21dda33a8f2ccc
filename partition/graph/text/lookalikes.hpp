#pragma once
// Tables that would read without a fault, but whose first columns are likely not their keys.
#include <rondo/partition/graph/text/sample.hpp>

namespace rondo::graph::detail {

/// Throws `Code::bad_input`, with the remedy, unless columns 1 and 2 of `body` can pass for the
/// ends of edges. `header` is null if there is none.
void refuse_lookalike_edges(const TextFile& file, const Sampled* header, Sample body);

/// The same for column 1 as the ids of a table of nodes that has no header.
void refuse_lookalike_nodes(const TextFile& file, Sample body);

}  // namespace rondo::graph::detail
