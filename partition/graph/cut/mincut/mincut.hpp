#pragma once
// The partitioner that cuts few edges. Its folders are, in order:
//
//   levels/      a graph over the ranks, and how one is built from arcs and sparsified
//   coarsening/  from one level to a smaller one
//   refinement/  moving nodes between blocks, within the balance
//   bisection/   cutting each block in two, on one rank
//
// Every decision depends on ids and on the seed alone, and every sum is of integers. So the result
// does not depend on how the nodes are divided among the ranks, or on the order of arrivals.
//
// A rank holds its share of the edges and their far ends, and briefly two bits for each node of the
// whole graph. Only a coarse block that is being bisected is ever whole on one rank.
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>

namespace rondo::graph::detail {

/// Gives every node type a table of owners, by `Method::mincut` and the context's options.
Task<> choose_owners(Context& context, RawGraph& graph, int parts);

}  // namespace rondo::graph::detail
