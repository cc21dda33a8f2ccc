#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/io/onnx/example_run.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

Fact fact_of(const Value& value) {
  Fact fact{tensor_type(element_type_named(value.type()), value.shape())};
  if (value.is_sequence()) {
    onnx::TypeProto item = std::exchange(fact.type, {});
    item.mutable_tensor_type()->clear_shape();
    *fact.type.mutable_sequence_type()->mutable_elem_type() = std::move(item);
  }
  if (!size_of(fact.type)) fact.bytes = value.size();
  return fact;
}

}  // namespace

ExampleRun::ExampleRun(const onnx::GraphProto& graph, const Values& examples, const Facts& facts,
                       Probe& probe)
    : graph_(graph), facts_(facts), probe_(probe), values_(examples) {
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& name : graph.node(i).output()) makers_[name] = i;
    for (const std::string& name : reads_of(graph.node(i))) readers_[name].insert(i);
  }
}

bool ExampleRun::is_at_hand(const std::string& name) const {
  return values_.contains(name) || probe_.is_stored(name) || facts_.at(name).integers();
}

std::optional<std::set<int>> ExampleRun::nodes_to_run(int last) {
  std::set<int> nodes = {last};
  bool is_possible = true;
  for (std::vector<int> open = {last}; !open.empty();) {
    const int node = open.back();
    open.pop_back();
    for (const std::string& name : reads_of(graph_.node(node))) {
      if (is_at_hand(name)) continue;
      const auto maker = makers_.find(name);
      if (maker == makers_.end()) lacking_.insert(name);
      if (maker == makers_.end() || beyond_reach_.contains(maker->second)) {
        is_possible = false;
      } else if (nodes.insert(maker->second).second) {
        open.push_back(maker->second);
      }
    }
  }
  if (is_possible) return nodes;
  beyond_reach_.insert(last);
  return std::nullopt;
}

Values ExampleRun::run(int index) {
  const onnx::NodeProto& node = graph_.node(index);
  const std::vector<std::string> reads = reads_of(node);
  Values inputs;
  for (const std::string& name : reads) {
    if (!values_.contains(name)) continue;
    const Value& value = inputs[name] = values_.at(name);
    if (value.size() == facts_.at(name).size() || !dims_of(facts_.at(name).type)) continue;
    throw std::runtime_error(fmt::format("the example makes {} {}, which is not its planned shape",
                                         name, value.description()));
  }
  Arena& arena = Arena::instance();
  arena.restart();
  Values outputs = probe_.run(
      node, [&](const std::string& name) -> const Fact& { return facts_.at(name); }, inputs);
  workspace_ = arena.peak() - arena.in_use();
  values_.insert(outputs.begin(), outputs.end());

  // A node whose outputs are known without running, as Shape's are, will never run.
  const auto is_done = [&](int reader) {
    const auto is_known = [&](const std::string& name) {
      return facts_.contains(name) && facts_.at(name).integers();
    };
    return reader == index || std::ranges::all_of(graph_.node(reader).output(), is_known);
  };
  for (const std::string& name : reads) {
    std::erase_if(readers_[name], is_done);
    if (readers_[name].empty()) values_.erase(name);
  }
  return outputs;
}

std::optional<std::vector<Fact>> ExampleRun::outputs_of(int node) {
  const std::optional<std::set<int>> nodes = nodes_to_run(node);
  if (!nodes) return std::nullopt;
  beyond_reach_.insert(node);  // Until it has run.
  Values last;
  for (const int index : *nodes) last = run(index);
  beyond_reach_.erase(node);
  std::vector<Fact> outputs;
  for (const std::string& name : graph_.node(node).output()) {
    outputs.push_back(name.empty() ? Fact() : fact_of(last.at(name)));
  }
  return outputs;
}

}  // namespace rondo::dag::detail
