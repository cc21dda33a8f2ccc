#pragma once
#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/shuffle/context.hpp>
#include <rondo/partition/graph/shuffle/outputs.hpp>

namespace rondo::graph::detail {

/// Names the other method if ranges have cut most edges, going by a sample of those in `outputs`.
Task<> note_large_cut(Context& context, const Outputs& outputs, const Summary& summary);

}  // namespace rondo::graph::detail
