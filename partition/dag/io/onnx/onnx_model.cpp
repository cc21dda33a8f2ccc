#include <rondo/partition/dag/io/onnx/branches.hpp>
#include <rondo/partition/dag/io/onnx/functions.hpp>
#include <rondo/partition/dag/io/onnx/overhead.hpp>
#include <rondo/partition/dag/io/onnx/types.hpp>
#include <rondo/partition/dag/search/network.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

namespace rondo::dag::detail {
namespace {

/// Puts the nodes in running order, and drops those that no output depends on.
void keep_needed_nodes(onnx::GraphProto& graph) {
  std::unordered_map<std::string, int> makers;
  for (const auto& input : graph.input()) makers[input.name()] = -1;
  for (const auto& stored : graph.initializer()) makers[stored.name()] = -1;
  for (const auto& sparse : graph.sparse_initializer()) makers[sparse.values().name()] = -1;
  std::vector<std::string> titles;
  for (const onnx::NodeProto& node : graph.node()) {
    for (const std::string& name : node.output()) {
      if (!name.empty() && !makers.emplace(name, titles.size()).second) {
        bad_model(name + " is made twice");
      }
    }
    titles.push_back(describe(node));
  }
  const auto maker_of = [&](const std::string& name, const std::string& reader) {
    const auto found = makers.find(name);
    if (found == makers.end())
      bad_model(fmt::format("{} needs {}, which nothing makes", reader, name));
    return found->second;
  };

  std::vector<std::vector<int>> before(titles.size());
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& name : reads_of(graph.node(i))) {
      if (const int maker = maker_of(name, titles[i]); maker >= 0) before[i].push_back(maker);
    }
  }
  const std::vector<int> order = running_order(before, titles);
  std::vector<bool> is_needed(titles.size());
  for (const auto& output : graph.output()) {
    if (const int maker = maker_of(output.name(), "an output"); maker >= 0) is_needed[maker] = true;
  }
  for (auto node = order.rbegin(); node != order.rend(); ++node) {
    if (!is_needed[*node]) continue;
    for (const int earlier : before[*node]) is_needed[earlier] = true;
  }
  google::protobuf::RepeatedPtrField<onnx::NodeProto> listed;
  listed.Swap(graph.mutable_node());
  for (const int node : order) {
    if (is_needed[node]) graph.add_node()->Swap(&listed[node]);
  }
}

/// Whether copies of the node in two parts are sure to give the same result.
bool is_repeatable(const onnx::NodeProto& node) {
  return is_standard(node) && bodies_of(node).empty() && !draws_random_numbers(node);
}

/// Pages and allocators are too coarse for the memory of a model below 1 MiB to be measured.
bool is_tiny(const Graph& graph) {
  Bytes left = 1 << 20;
  for (const Tensor& tensor : graph.tensors) left -= std::min(left, tensor.bytes);
  return left > 0;
}

}  // namespace

OnnxModel::OnnxModel(onnx::ModelProto read, const std::filesystem::path& path,
                     const ReadOptions& options)
    : model(std::move(read)), weights(path) {
  inline_functions(model);
  fix_inputs(model, fixed = options.fixed);
  keep_needed_nodes(*model.mutable_graph());
  for_each_stored(*model.mutable_graph(), [&](const auto& tensor) { weights.verify(tensor); });
  defaults = inputs_with_defaults(model);
  shapes = infer_shapes(model, weights, options);
  fold_constants();
  add_operations();
  describe_ends();
  if (options.count_live.value_or(true) && options.count_overhead && !is_tiny(graph)) {
    add_overhead(*this);
  }
}

void OnnxModel::fold_constants() {
  const onnx::GraphProto& main = model.graph();
  for (const auto& stored : main.initializer()) constants[stored.name()] = kNoNode;
  for (const auto& sparse : main.sparse_initializer()) constants[sparse.values().name()] = kNoNode;
  std::unordered_set<std::string> results;
  for (const auto& output : main.output()) results.insert(output.name());
  const auto is_result = [&](const std::string& name) { return results.contains(name); };
  const auto is_quantised = [&](const std::string& name) { return kept_quantised.contains(name); };
  const auto is_settled = [&](const std::string& name) {
    return constants.contains(name) && !defaults.contains(name);
  };

  for (int index = 0; index < main.node_size(); ++index) {
    const onnx::NodeProto& node = main.node(index);
    const std::vector<std::string> reads = reads_of(node);
    const bool dequantises = node.op_type() == "DequantizeLinear";
    if (!(dequantises || is_repeatable(node)) || !std::ranges::all_of(reads, is_settled) ||
        std::ranges::any_of(node.output(), is_result)) {
      continue;
    }
    for (const std::string& name : node.output()) {
      if (name.empty()) continue;
      constants[name] = index;
      if (dequantises || std::ranges::any_of(reads, is_quantised)) kept_quantised.insert(name);
    }
  }
}

void OnnxModel::describe_ends() {
  for (const Tensor& tensor : graph.tensors) {
    if (!shapes.sized.contains(tensor.name)) continue;
    const onnx::TypeProto& type = shapes.sized.at(tensor.name).type;
    types[tensor.name] = {
        type.has_sequence_type() ? "sequence" : element_type_name(type.tensor_type().elem_type()),
        dims_of(type)};
  }
  for (const auto& input : model.graph().input()) {
    const bool is_weight = constants.contains(input.name()) && !defaults.contains(input.name());
    if (!tensors_.contains(input.name()) && !is_weight) unused_inputs.push_back(input.name());
  }
}

std::vector<int> OnnxModel::folded_nodes_for(std::vector<std::string> names) const {
  std::set<int> nodes;
  while (!names.empty()) {
    const auto found = constants.find(names.back());
    names.pop_back();
    if (found == constants.end() || found->second == kNoNode) continue;
    const auto& inputs = model.graph().node(found->second).input();
    if (nodes.insert(found->second).second) names.insert(names.end(), inputs.begin(), inputs.end());
  }
  return {nodes.begin(), nodes.end()};
}

int OnnxModel::tensor_for(const std::string& name, TensorKind kind) {
  const auto [entry, is_new] = tensors_.emplace(name, graph.tensors.size());
  if (is_new) graph.tensors.push_back({name, shapes.sized.at(name).size().value_or(0), kind});
  return entry->second;
}

void OnnxModel::add_constant(const std::string& name, std::vector<int>& tensors) {
  const int own = tensor_for(name, TensorKind::constant);
  tensors.push_back(own);
  // An engine computes such a weight as it loads, and frees what it came from. That counts only
  // where it is the greater, as for a slice of a table.
  std::set<std::string> sources;
  for (const int index : folded_nodes_for({name})) {
    const onnx::NodeProto& node = model.graph().node(index);
    if (node.input().empty() && node.output(0) != name) sources.insert(node.output(0));
    for (const std::string& input : node.input()) {
      if (!input.empty() && constants.at(input) == kNoNode) sources.insert(input);
    }
  }
  const auto is_greater = [&](const std::string& source) {
    return shapes.sized.at(source).size() > graph.tensors[own].bytes;
  };
  if (std::ranges::none_of(sources, is_greater)) return;
  for (const std::string& source : sources) {
    tensors.push_back(tensor_for(source, TensorKind::constant));
  }
}

void OnnxModel::add_reading(const std::string& name, Operation& operation) {
  const auto [entry, is_new] = readings_.try_emplace(name);
  std::vector<int>& needed = entry->second;
  if (is_new && kept_quantised.contains(name)) {
    for (const int index : folded_nodes_for({name})) {
      const onnx::NodeProto& node = model.graph().node(index);
      if (!kept_quantised.contains(node.output(0))) continue;
      for (const std::string& input : reads_of(node)) {
        if (!kept_quantised.contains(input)) add_constant(input, needed);
      }
    }
  } else if (is_new && constants.contains(name)) {
    add_constant(name, needed);
  } else if (is_new) {
    needed = {tensor_for(name, TensorKind::input)};
  }
  operation.inputs.insert(operation.inputs.end(), needed.begin(), needed.end());
}

void OnnxModel::add_operations() {
  onnx::GraphProto& main = *model.mutable_graph();
  std::unordered_set<std::string> results;
  for (const auto& output : main.output()) results.insert(output.name());

  std::unordered_set<std::string> titles = {""};
  for (int index = 0; index < main.node_size(); ++index) {
    onnx::NodeProto& node = *main.mutable_node(index);
    const std::vector<std::string> reads = reads_of(node);
    std::vector<std::string> made(node.output().begin(), node.output().end());
    std::erase(made, "");
    if (constants.contains(made.front())) continue;

    Operation operation{.name = titles.insert(node.name()).second ? node.name() : made.front(),
                        .type = node.op_type(),
                        .work = shapes.costs[index].work,
                        .scratch = shapes.costs[index].scratch};
    for (const std::string& name : reads) add_reading(name, operation);
    if (node.op_type() == "If" && !reads.empty() &&
        graph.tensors[operation.inputs[0]].kind == TensorKind::input) {
      operation.advice = fmt::format("--fix {}=0 or =1, so that the branch can be cut", reads[0]);
    }
    if (!bodies_of(node).empty()) {
      Tensor inside{"the constants inside " + operation.name, 0, TensorKind::constant};
      for_each_stored(node, [&](const auto& tensor) { inside.bytes += stored_size(tensor); });
      operation.inputs.push_back(static_cast<int>(graph.tensors.size()));
      graph.tensors.push_back(std::move(inside));
    }
    for (const std::string& name : made) {
      if (!shapes.sized.at(name).size())
        continue;  // Nothing reads it, or inference would have stopped.
      operation.outputs.push_back(tensor_for(
          name, results.erase(name) > 0 ? TensorKind::output : TensorKind::intermediate));
    }
    graph.operations.push_back(std::move(operation));
    node_of.push_back(index);
  }

  for (const auto& output : main.output()) {
    if (results.erase(output.name()) == 0) continue;
    Operation operation{.name = output.name()};
    add_reading(output.name(), operation);
    operation.outputs = {static_cast<int>(graph.tensors.size())};
    graph.tensors.push_back(
        {output.name(), *shapes.sized.at(output.name()).size(), TensorKind::output});
    graph.operations.push_back(std::move(operation));
    node_of.push_back(kNoNode);
  }
}

std::unique_ptr<Source> read_onnx(std::istream& file, const std::filesystem::path& path,
                                  const ReadOptions& options) {
  onnx::ModelProto model;
  if (!model.ParseFromIstream(&file) || !model.has_graph() || !model.has_ir_version()) {
    bad_model("this is not an ONNX model, or it is cut short (a JSON graph's name ends in .json)");
  }
  if (model.graph().output().empty()) bad_model("the model has no outputs");
  return std::make_unique<OnnxModel>(std::move(model), path, options);
}

}  // namespace rondo::dag::detail
