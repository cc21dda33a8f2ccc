#include <rondo/partition/dag/io/onnx/functions.hpp>

#include <algorithm>
#include <unordered_map>

namespace rondo::dag::detail {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

// Fields that came after ONNX 1.12.
constexpr int kNodeOverload = 8;
constexpr int kFunctionDefaults = 11;
constexpr int kFunctionValueInfo = 12;
constexpr int kFunctionOverload = 13;

constexpr int kDeepestCall = 100;
constexpr double kMostInlinedNodes = 100'000;
constexpr Bytes kMostInlinedBytes = 256 << 20;

std::string overload_of(const google::protobuf::Message& message, int field) {
  const std::vector<std::string> values = newer_field(message, field);
  return values.empty() ? "" : values.back();
}

/// Gives each attribute that refers to one of the call's its value, or drops it if there is none.
void bind_attributes(onnx::NodeProto& node, const onnx::NodeProto& call) {
  for (onnx::GraphProto* body : mutable_bodies_of(node)) {
    for (auto& inner : *body->mutable_node()) bind_attributes(inner, call);
  }
  for (int i = node.attribute_size() - 1; i >= 0; --i) {
    onnx::AttributeProto& attribute = *node.mutable_attribute(i);
    if (attribute.ref_attr_name().empty()) continue;
    if (const onnx::AttributeProto* given = attribute_of(call, attribute.ref_attr_name())) {
      const std::string name = attribute.name();
      attribute = *given;
      attribute.set_name(name);
    } else {
      node.mutable_attribute()->DeleteSubrange(i, 1);
    }
  }
}

class Inliner {
 public:
  explicit Inliner(onnx::ModelProto& model) : names_(*model.mutable_graph()) {
    for (const onnx::FunctionProto& function : model.functions()) {
      overloads_[{function.domain(), function.name()}][overload_of(function, kFunctionOverload)] = {
          &function, newer_field(function, kFunctionDefaults),
          newer_field(function, kFunctionValueInfo)};
    }
    if (count_inlined(model.graph().node(), 0) > model.graph().node_size() + kMostInlinedNodes) {
      bad_model("its functions come to more than 100,000 nodes when they are inlined");
    }
  }

  /// `nodes` are, or are to become, those of `graph`.
  void expand(Nodes& nodes, onnx::GraphProto& graph, int depth) {
    Nodes written;
    written.Swap(&nodes);
    for (onnx::NodeProto& node : written) {
      if (const Function* function = called_by(node)) {
        check_depth(node, depth);
        Nodes body = instantiate(*function, node, graph);
        expand(body, graph, depth + 1);
        for (onnx::NodeProto& inner : body) nodes.Add(std::move(inner));
      } else {
        for (auto* body : mutable_bodies_of(node)) expand(*body->mutable_node(), *body, depth + 1);
        nodes.Add(std::move(node));
      }
    }
  }

 private:
  struct Function {
    const onnx::FunctionProto* proto;
    std::vector<std::string> defaults;
    std::vector<std::string> value_info;
    mutable std::optional<double> inlined_nodes{};
  };

  static void check_depth(const onnx::NodeProto& call, int depth) {
    if (depth >= kDeepestCall) bad_model("the function " + call.op_type() + " calls itself");
  }

  double count_inlined(const Nodes& nodes, int depth) const {
    double count = 0;
    for (const onnx::NodeProto& node : nodes) {
      for (const auto* body : bodies_of(node)) count += count_inlined(body->node(), depth + 1);
      const Function* function = called_by(node);
      if (function != nullptr && !function->inlined_nodes) {
        check_depth(node, depth);
        function->inlined_nodes = count_inlined(function->proto->node(), depth + 1);
      }
      count += function != nullptr ? std::max(*function->inlined_nodes, 1.0) : 1;
    }
    return count;
  }

  const Function* called_by(const onnx::NodeProto& node) const {
    const auto named = overloads_.find({node.domain(), node.op_type()});
    if (named == overloads_.end()) return nullptr;
    const auto found = named->second.find(overload_of(node, kNodeOverload));
    return found == named->second.end() ? nullptr : &found->second;
  }

  Nodes instantiate(const Function& called, onnx::NodeProto& call, onnx::GraphProto& graph) {
    const onnx::FunctionProto& function = *called.proto;
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size()) {
      bad_model(describe(call) + " has more inputs or outputs than its function");
    }
    if ((inlined_bytes_ += function.ByteSizeLong() + 64) > kMostInlinedBytes) {
      bad_model("its functions come to more than 256 MiB when they are inlined");
    }
    for (const std::string& bytes : called.defaults) {  // The call's own come first, and so win.
      if (!call.add_attribute()->ParseFromString(bytes)) bad_model(describe(call) + " is damaged");
    }

    const std::string prefix = (call.name().empty() ? call.op_type() : call.name()) + "/";
    std::unordered_map<std::string, std::string> names = {{"", ""}};
    for (int i = 0; i < function.input_size(); ++i) {
      names[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
    Nodes copies;  // For an output that is an input, or another output.
    for (int i = 0; i < call.output_size(); ++i) {
      if (call.output(i).empty() || names.emplace(function.output(i), call.output(i)).second)
        continue;
      *copies.Add() = identity_node(names[function.output(i)], call.output(i));
    }

    Nodes body = function.node();
    for (onnx::NodeProto& node : body) {
      for_each_name(node, [&](std::string& name) {
        if (!names.contains(name)) names[name] = names_.fresh(prefix + name);
        name = names[name];
      });
      bind_attributes(node, call);
      node.set_name(names_.fresh(prefix + (node.name().empty() ? node.op_type() : node.name())));
    }
    for (const std::string& bytes : called.value_info) {
      onnx::ValueInfoProto value;
      if (!value.ParseFromString(bytes)) bad_model(describe(call) + " is damaged");
      if (!names[value.name()].starts_with(prefix)) continue;
      value.set_name(names[value.name()]);
      graph.add_value_info()->Swap(&value);
    }
    body.MergeFrom(copies);
    return body;
  }

  std::map<std::pair<std::string, std::string>, std::map<std::string, Function>> overloads_;
  FreshNames names_;
  Bytes inlined_bytes_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  if (model.functions().empty()) return;
  Inliner(model).expand(*model.mutable_graph()->mutable_node(), *model.mutable_graph(), 0);
  for (const onnx::FunctionProto& function : model.functions()) {
    for (const auto& needed : function.opset_import()) {
      const auto is_same = [&](const auto& own) { return own.domain() == needed.domain(); };
      if (std::ranges::none_of(model.opset_import(), is_same)) *model.add_opset_import() = needed;
    }
  }
  model.clear_functions();
}

}  // namespace rondo::dag::detail
