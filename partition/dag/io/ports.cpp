#include <rondo/partition/dag/io/ports.hpp>

namespace rondo::dag::detail {

Ports::Ports(const Graph& graph, const Plan& plan)
    : inputs(plan.parts.size()),
      outputs(plan.parts.size()),
      maker(graph.tensors.size(), -1),
      receivers(graph.tensors.size()) {
  for (int part = 0; part < std::ssize(plan.parts); ++part) {
    for (const int index : plan.parts[part].operations) {
      for (const int input : graph.operations[index].inputs) {
        std::vector<int>& parts = receivers[input];
        if (maker[input] != part && (parts.empty() || parts.back() != part)) parts.push_back(part);
      }
      for (const int output : graph.operations[index].outputs) maker[output] = part;
    }
  }
  for (int tensor = 0; tensor < std::ssize(graph.tensors); ++tensor) {
    const TensorKind kind = graph.tensors[tensor].kind;
    if (kind == TensorKind::constant) continue;
    for (const int part : receivers[tensor]) inputs[part].push_back(tensor);
    if (maker[tensor] >= 0 && (kind == TensorKind::output || !receivers[tensor].empty())) {
      outputs[maker[tensor]].push_back(tensor);
    }
  }
}

}  // namespace rondo::dag::detail
