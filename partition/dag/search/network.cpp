#include <rondo/partition/dag/error.hpp>
#include <rondo/partition/dag/search/network.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <queue>

namespace rondo::dag::detail {
namespace {

std::vector<int> distinct(std::vector<int> items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
  return items;
}

[[noreturn]] void malformed(const std::string& why) { throw Error(Code::bad_input, why); }

const Tensor& tensor_of(const Graph& graph, const Operation& operation, int index) {
  if (index < 0 || index >= std::ssize(graph.tensors)) {
    malformed(fmt::format("{} uses tensor {}, but there are {}", operation.name, index,
                          graph.tensors.size()));
  }
  return graph.tensors[index];
}

/// For each operation, those that it reads from.
std::vector<std::vector<int>> dependencies(const Graph& graph) {
  std::vector<int> makers(graph.tensors.size(), -1);
  auto total =
      static_cast<long double>(graph.reserve);  // No sum that the search makes can be greater.
  for (int i = 0; i < std::ssize(graph.operations); ++i) {
    const Operation& operation = graph.operations[i];
    total += static_cast<long double>(operation.work) + operation.scratch + operation.overhead;
    for (const int output : operation.outputs) {
      const Tensor& tensor = tensor_of(graph, operation, output);
      if (is_given(tensor.kind)) {
        malformed(fmt::format("{} makes {}, which is an input or a constant", operation.name,
                              tensor.name));
      }
      if (makers[output] >= 0) {
        malformed(fmt::format("{} is made by both {} and {}", tensor.name,
                              graph.operations[makers[output]].name, operation.name));
      }
      makers[output] = i;
      total += tensor.bytes;
    }
  }
  std::vector<std::vector<int>> before;
  for (const Operation& operation : graph.operations) {
    before.emplace_back();
    for (const int input : operation.inputs) {
      const Tensor& tensor = tensor_of(graph, operation, input);
      total += tensor.bytes;
      if (is_given(tensor.kind)) continue;
      if (makers[input] < 0) {
        malformed(fmt::format("{} reads {}, which nothing makes", operation.name, tensor.name));
      }
      before.back().push_back(makers[input]);
    }
  }
  for (std::size_t t = 0; t < makers.size(); ++t) {
    if (graph.tensors[t].kind == TensorKind::output && makers[t] < 0) {
      malformed(fmt::format("nothing makes the output {}", graph.tensors[t].name));
    }
  }
  if (total >= 0x1p62L) malformed("the graph's sizes and work add up to 2^62 or more");
  return before;
}

}  // namespace

std::vector<int> running_order(const std::vector<std::vector<int>>& before,
                               const std::vector<std::string>& names) {
  const int count = static_cast<int>(before.size());
  std::vector<std::vector<int>> after(count);
  std::vector<std::size_t> missing(count);
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int item = 0; item < count; ++item) {
    missing[item] = before[item].size();
    for (const int earlier : before[item]) after[earlier].push_back(item);
    if (missing[item] == 0) ready.push(item);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int later : after[order.back()]) {
      if (--missing[later] == 0) ready.push(later);
    }
  }
  if (std::ssize(order) == count) return order;

  // Each item that is left waits for another, so following them leads round a cycle.
  const auto is_left = [&](int item) { return missing[item] > 0; };
  int item = 0;
  while (!is_left(item)) ++item;
  for (std::vector<bool> seen(count); !seen[item];) {
    seen[item] = true;
    item = *std::ranges::find_if(before[item], is_left);
  }
  malformed(fmt::format("the graph has a cycle through {}", names[item]));
}

Network::Network(const Graph& source) : graph(source) {
  if (graph.operations.empty()) malformed("the graph has no operations");
  std::vector<std::string> names;
  for (const Operation& operation : graph.operations) names.push_back(operation.name);
  for (const Tensor& tensor : graph.tensors) values.push_back({tensor.bytes, -1, tensor.kind});

  for (const int index : running_order(dependencies(graph), names)) {
    const Operation& operation = graph.operations[index];
    Step step{.inputs = distinct(operation.inputs),
              .outputs = operation.outputs,
              .work = operation.work,
              .scratch = operation.scratch,
              .operation = index};
    if (operation.overhead > 0) {
      step.inputs.push_back(static_cast<int>(values.size()));
      values.push_back({operation.overhead, -1, TensorKind::constant});
    }
    for (const int input : step.inputs) {
      values[input].readers.push_back(size());
      if (values[input].maker >= 0) step.before.push_back(values[input].maker);
    }
    step.before = distinct(std::move(step.before));
    for (const int earlier : step.before) steps[earlier].after.push_back(size());
    for (const int output : step.outputs) values[output].maker = size();
    work += step.work;
    steps.push_back(std::move(step));
  }
  for (const Value& value : values) {
    if (value.kind == TensorKind::intermediate || (value.maker < 0 && value.readers.empty()))
      continue;
    steps[value.maker >= 0 ? value.maker : value.readers.back()].weight += value.bytes;
    weight += value.bytes;
  }

  const auto add_uses = [&](const std::vector<int>& indices) {
    for (const int index : indices) {
      const auto& [bytes, maker, kind, readers] = values[index];
      uses.push_back({bytes, index, maker, static_cast<int>(readers.size()),
                      readers.empty() ? maker : readers.back(), kind});
    }
    return static_cast<int>(uses.size());
  };
  for (const Step& step : steps) {
    digests.push_back({step.work, step.scratch, static_cast<int>(uses.size()),
                       add_uses(step.inputs), add_uses(step.outputs)});
  }
}

Bytes Network::made_by(int step) const {
  Bytes made = 0;
  for (const int output : steps[step].outputs) made += values[output].bytes;
  return made;
}

}  // namespace rondo::dag::detail
