#pragma once
#include <rondo/partition/graph/sample/draw.hpp>
#include <rondo/partition/graph/subgraph.hpp>

namespace rondo::graph::detail {

/// `SampleOptions`, in the numbers of a catalog.
struct SamplePlan {
  /// Throws `Code::invalid_argument` if they do not fit.
  SamplePlan(const Catalog& catalog, const SampleOptions& options);

  /// For each hop, a rule for each relation. Their seeds are unset.
  std::vector<std::vector<DrawRule>> hops;
  bool replace;
  bool induced;
};

}  // namespace rondo::graph::detail
