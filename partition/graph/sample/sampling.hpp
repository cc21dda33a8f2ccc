#pragma once
#include <rondo/partition/graph/sample/neighborhood.hpp>
#include <rondo/partition/graph/sample/service.hpp>

namespace rondo::graph::detail {

/// One sample. In each hop, and then for the rows, all owners are asked at once while this rank
/// sees to its own parts. What touches every node is offloaded.
Task<Subgraph> sample(std::shared_ptr<Service> service, std::shared_ptr<const SamplePlan> plan,
                      Seeds seeds, std::uint64_t random_seed);

}  // namespace rondo::graph::detail
