#pragma once
#include <rondo/partition/dag/plan.hpp>

namespace rondo::dag::detail {

/// What enters and leaves each part of a plan, apart from constants. Every list rises.
struct Ports {
  Ports(const Graph& graph, const Plan& plan);

  std::vector<std::vector<int>> inputs;     ///< For each part, tensors.
  std::vector<std::vector<int>> outputs;    ///< For each part, tensors.
  std::vector<int> maker;                   ///< For each tensor, its part, or -1 if it is given.
  std::vector<std::vector<int>> receivers;  ///< For each tensor, the other parts that read it.
};

}  // namespace rondo::dag::detail
