#include <rondo/partition/dag/io/onnx/proto.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <unordered_set>

namespace rondo::dag::detail {

void bad_model(const std::string& why) { throw Error(Code::bad_input, why); }

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_standard(const onnx::NodeProto& node) {
  return node.domain().empty() || node.domain() == "ai.onnx";
}

bool draws_random_numbers(const onnx::NodeProto& node) {
  const std::string& op = node.op_type();
  return op.starts_with("Random") || is_one_of(op, {"Bernoulli", "Multinomial", "Dropout"});
}

onnx::NodeProto identity_node(const std::string& input, const std::string& output) {
  onnx::NodeProto node;
  node.set_op_type("Identity");
  node.add_input(input);
  node.add_output(output);
  return node;
}

std::string describe(const onnx::NodeProto& node) {
  const std::string type = (is_standard(node) ? "" : node.domain() + ".") + node.op_type();
  return node.name().empty() ? type : fmt::format("{} '{}'", type, node.name());
}

const onnx::AttributeProto* attribute_of(const onnx::NodeProto& node, std::string_view name) {
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.name() == name) return &attribute;
  }
  return nullptr;
}

std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name,
                           std::int64_t otherwise) {
  const onnx::AttributeProto* attribute = attribute_of(node, name);
  return attribute != nullptr ? attribute->i() : otherwise;
}

std::vector<std::string> newer_field(const google::protobuf::Message& message, int number) {
  google::protobuf::UnknownFieldSet fields;
  if (!fields.ParseFromString(message.SerializeAsString())) {
    bad_model("protobuf cannot read back a part of the model");
  }
  std::vector<std::string> values;
  for (int i = 0; i < fields.field_count(); ++i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED) {
      values.emplace_back(field.length_delimited());
    }
  }
  return values;
}

const onnx::ValueInfoProto& input_named(const onnx::GraphProto& graph, const std::string& name,
                                        const char* option) {
  std::set<std::string> names;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    if (input.name() == name) return input;
    names.insert(input.name());
  }
  for (const auto& stored : graph.initializer()) names.erase(stored.name());
  throw Error(Code::invalid_argument, fmt::format("{} names '{}', which is no input; there is: {}",
                                                  option, name, fmt::join(names, ", ")));
}

std::set<std::string> inputs_with_defaults(const onnx::ModelProto& model) {
  std::set<std::string> inputs;
  std::set<std::string> both;
  if (model.ir_version() <= 3) return both;  // Then every weight had to be listed as an input.
  for (const auto& input : model.graph().input()) inputs.insert(input.name());
  for (const auto& stored : model.graph().initializer()) {
    if (inputs.contains(stored.name())) both.insert(stored.name());
  }
  return both;
}

const onnx::GraphProto& body_named(const onnx::NodeProto& node, const char* name) {
  const onnx::AttributeProto* attribute = attribute_of(node, name);
  if (attribute == nullptr || !attribute->has_g()) {
    bad_model(fmt::format("{} has no {}", describe(node), name));
  }
  return attribute->g();
}

const onnx::GraphProto& branch_of(const onnx::NodeProto& node, bool condition) {
  return body_named(node, condition ? "then_branch" : "else_branch");
}

std::vector<const onnx::GraphProto*> bodies_of(const onnx::NodeProto& node) {
  std::vector<const onnx::GraphProto*> bodies;
  for (const onnx::AttributeProto& attribute : node.attribute()) {
    if (attribute.has_g()) bodies.push_back(&attribute.g());
    for (const onnx::GraphProto& graph : attribute.graphs()) bodies.push_back(&graph);
  }
  return bodies;
}

std::vector<onnx::GraphProto*> mutable_bodies_of(onnx::NodeProto& node) {
  std::vector<onnx::GraphProto*> bodies;
  for (const auto* body : bodies_of(node)) bodies.push_back(const_cast<onnx::GraphProto*>(body));
  return bodies;
}

std::vector<std::string> reads_of(const onnx::NodeProto& node) {
  std::vector<std::string> names(node.input().begin(), node.input().end());
  for (const onnx::GraphProto* body : bodies_of(node)) {
    std::unordered_set<std::string> local;
    for (const auto& input : body->input()) local.insert(input.name());
    for (const auto& stored : body->initializer()) local.insert(stored.name());
    for (const auto& sparse : body->sparse_initializer()) local.insert(sparse.values().name());
    for (const auto& inner : body->node())
      local.insert(inner.output().begin(), inner.output().end());
    const auto note = [&](const std::string& name) {
      if (local.insert(name).second) names.push_back(name);
    };
    for (const auto& inner : body->node()) std::ranges::for_each(reads_of(inner), note);
    for (const auto& output : body->output()) note(output.name());
  }
  std::erase(names, "");
  return names;
}

void for_each_stored(onnx::GraphProto& graph,
                     const std::function<void(onnx::TensorProto&)>& visit) {
  for (auto& tensor : *graph.mutable_initializer()) visit(tensor);
  for (auto& sparse : *graph.mutable_sparse_initializer()) {
    visit(*sparse.mutable_values());
    visit(*sparse.mutable_indices());
  }
  for (auto& node : *graph.mutable_node()) for_each_stored(node, visit);
}

void for_each_stored(onnx::NodeProto& node, const std::function<void(onnx::TensorProto&)>& visit) {
  for (auto& attribute : *node.mutable_attribute()) {
    if (attribute.has_t()) visit(*attribute.mutable_t());
    for (auto& tensor : *attribute.mutable_tensors()) visit(tensor);
    if (attribute.has_sparse_tensor()) {
      visit(*attribute.mutable_sparse_tensor()->mutable_values());
      visit(*attribute.mutable_sparse_tensor()->mutable_indices());
    }
  }
  for (onnx::GraphProto* body : mutable_bodies_of(node)) for_each_stored(*body, visit);
}

void for_each_name(onnx::NodeProto& node, const std::function<void(std::string&)>& visit) {
  for (std::string& name : *node.mutable_input()) visit(name);
  for (std::string& name : *node.mutable_output()) visit(name);
  for (onnx::GraphProto* body : mutable_bodies_of(node)) {
    for (auto* list : {body->mutable_input(), body->mutable_output(), body->mutable_value_info()}) {
      for (auto& value : *list) visit(*value.mutable_name());
    }
    for (auto& stored : *body->mutable_initializer()) visit(*stored.mutable_name());
    for (auto& sparse : *body->mutable_sparse_initializer()) {
      visit(*sparse.mutable_values()->mutable_name());
    }
    for (auto& inner : *body->mutable_node()) for_each_name(inner, visit);
  }
}

FreshNames::FreshNames(onnx::GraphProto& graph) {
  for (const auto& input : graph.input()) taken_.insert(input.name());
  for (const auto& stored : graph.initializer()) taken_.insert(stored.name());
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    taken_.insert(node.name());
    for_each_name(node, [&](const std::string& name) { taken_.insert(name); });
  }
}

std::string FreshNames::fresh(const std::string& wanted) {
  std::string name = wanted;
  while (!taken_.insert(name).second) name = fmt::format("{}_{}", wanted, ++renamed_);
  return name;
}

onnx::TypeProto tensor_type(int element_type, const Dims& dims) {
  onnx::TypeProto type;
  type.mutable_tensor_type()->set_elem_type(element_type);
  onnx::TensorShapeProto& shape = *type.mutable_tensor_type()->mutable_shape();
  for (const std::int64_t dim : dims) shape.add_dim()->set_dim_value(dim);
  return type;
}

onnx::TypeProto type_of(const onnx::TensorProto& tensor) {
  return tensor_type(tensor.data_type(), {tensor.dims().begin(), tensor.dims().end()});
}

onnx::TypeProto type_of(const onnx::SparseTensorProto& sparse) {
  const Dims dims(sparse.dims().begin(), sparse.dims().end());
  onnx::TypeProto type = tensor_type(sparse.values().data_type(), dims);
  if (!size_of(type)) bad_model("the sparse constant " + sparse.values().name() + " has no size");
  return type;
}

std::optional<Dims> dims_of(const onnx::TypeProto& type) {
  if (!type.tensor_type().has_shape()) return std::nullopt;
  Dims dims;
  for (const auto& dim : type.tensor_type().shape().dim()) {
    if (!dim.has_dim_value() || dim.dim_value() < 0) return std::nullopt;
    dims.push_back(dim.dim_value());
  }
  return dims;
}

std::optional<Bytes> size_of(const onnx::TypeProto& type) {
  if (type.has_optional_type()) return size_of(type.optional_type().elem_type());
  const std::optional<Dims> dims = dims_of(type);
  const auto element = static_cast<std::size_t>(type.tensor_type().elem_type());
  if (!dims || element >= kElementTypes.size() || kElementTypes[element].bits == 0) {
    return std::nullopt;
  }
  return tensor_bytes(static_cast<int>(element), *dims);
}

Bytes stored_size(const onnx::TensorProto& tensor) {
  // Strings, and types newer than this code, take what they take in the file.
  if (const auto size = size_of(type_of(tensor))) return *size;
  if (tensor.data_location() == onnx::TensorProto::EXTERNAL) {
    bad_model(
        fmt::format("the weight {} has the unknown type {}", tensor.name(), tensor.data_type()));
  }
  return tensor.ByteSizeLong();
}

}  // namespace rondo::dag::detail
