#include <rondo/partition/dag/io/onnx/branches.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

template <class Entry>
void erase_named(google::protobuf::RepeatedPtrField<Entry>& list, const std::string& name) {
  const auto is_it = [&](const Entry& entry) { return entry.name() == name; };
  list.erase(std::remove_if(list.begin(), list.end(), is_it), list.end());
}

onnx::TensorProto constant_for(const onnx::ValueInfoProto& input, std::int64_t value) {
  const auto& declared = input.type().tensor_type();
  const std::string type = element_type_name(declared.elem_type());
  onnx::TensorProto tensor;
  bool is_single = true;
  for (const auto& dim : declared.shape().dim()) {
    is_single = is_single && (!dim.has_dim_value() || dim.dim_value() == 1);
    tensor.add_dims(1);
  }
  const std::int64_t most = type == "bool" ? 1 : type == "int32" ? INT32_MAX : INT64_MAX;
  if (!is_single || !is_one_of(type, {"bool", "int32", "int64"}) || value < 0 || value > most) {
    throw Error(Code::invalid_argument,
                fmt::format("--fix needs an input of one bool, int32 or int64 that can be {}, "
                            "which {} is not",
                            value, input.name()));
  }
  tensor.set_name(input.name());
  tensor.set_data_type(declared.elem_type());
  tensor.set_raw_data(reinterpret_cast<const char*>(&value),
                      tensor_bytes(declared.elem_type(), {}));
  return tensor;
}

/// Moves the taken branch of `choice` into `graph`, with new names for those that are `taken`.
void open_branch(onnx::NodeProto& choice, bool condition, onnx::GraphProto& graph,
                 FreshNames& taken) {
  onnx::NodeProto holder;
  onnx::GraphProto& branch = *holder.add_attribute()->mutable_g();
  branch.Swap(const_cast<onnx::GraphProto*>(&branch_of(choice, condition)));
  if (branch.output_size() != choice.output_size()) {
    bad_model(describe(choice) + " has other outputs than its branch");
  }
  std::map<std::string, std::string> names = {{"", ""}};
  for (const std::string& name : reads_of(holder)) names[name] = name;
  for_each_name(holder, [&](std::string& name) {
    if (!names.contains(name)) names[name] = taken.fresh(name);
    name = names[name];
  });

  for (auto& stored : *branch.mutable_initializer()) graph.add_initializer()->Swap(&stored);
  graph.mutable_sparse_initializer()->MergeFrom(branch.sparse_initializer());
  graph.mutable_value_info()->MergeFrom(branch.value_info());
  for (onnx::NodeProto& node : *branch.mutable_node()) {
    if (!node.name().empty()) node.set_name(taken.fresh(node.name()));
    graph.add_node()->Swap(&node);
  }
  for (int i = 0; i < choice.output_size(); ++i) {
    *graph.add_node() = identity_node(branch.output(i).name(), choice.output(i));
  }
}

}  // namespace

void fix_inputs(onnx::ModelProto& model, const std::map<std::string, std::int64_t>& fixed) {
  if (fixed.empty()) return;
  onnx::GraphProto& graph = *model.mutable_graph();
  for (const auto& [name, value] : fixed) {
    onnx::TensorProto constant = constant_for(input_named(graph, name, "--fix"), value);
    erase_named(*graph.mutable_initializer(), name);
    graph.add_initializer()->Swap(&constant);
    // Up to version 3, every initializer is listed as an input too.
    if (model.ir_version() > 3) erase_named(*graph.mutable_input(), name);
  }

  const auto is_decided = [&](const onnx::NodeProto& node) {
    return is_standard(node) && node.op_type() == "If" && node.input_size() == 1 &&
           fixed.contains(node.input(0));
  };
  auto& nodes = *graph.mutable_node();
  for (auto found = nodes.begin();
       (found = std::ranges::find_if(nodes, is_decided)) != nodes.end();) {
    onnx::NodeProto choice = std::move(*found);
    nodes.erase(found);
    FreshNames taken(graph);
    for (const std::string& name : choice.output()) taken.fresh(name);
    open_branch(choice, fixed.at(choice.input(0)) != 0, graph, taken);
  }
}

}  // namespace rondo::dag::detail
