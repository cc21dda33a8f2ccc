#include <rondo/partition/dag/io/onnx/types.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rondo::dag::detail {

onnx::TypeProto::Tensor* tensor_in(onnx::TypeProto& type) {
  if (type.has_sequence_type())
    return tensor_in(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type())
    return tensor_in(*type.mutable_optional_type()->mutable_elem_type());
  return type.has_tensor_type() ? type.mutable_tensor_type() : nullptr;
}

void for_each_dimension(onnx::TypeProto& type, const std::function<void(Dimension&)>& visit) {
  onnx::TypeProto::Tensor* tensor = tensor_in(type);
  if (tensor == nullptr || !tensor->has_shape()) return;
  for (Dimension& dim : *tensor->mutable_shape()->mutable_dim()) visit(dim);
}

bool is_typed(const onnx::TypeProto& type) {
  return type.has_tensor_type() ? type.tensor_type().elem_type() != 0
                                : type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
}

bool is_ranked(const onnx::TypeProto& type) {
  return is_typed(type) && (!type.has_tensor_type() || type.tensor_type().has_shape());
}

void complete(onnx::TypeProto& type, onnx::TypeProto hint) {
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) type = hint;
  onnx::TypeProto::Tensor* own = tensor_in(type);
  const onnx::TypeProto::Tensor* other = tensor_in(hint);
  if (own == nullptr || other == nullptr) return;
  if (own->elem_type() == 0) own->set_elem_type(other->elem_type());
  if (!other->has_shape()) return;
  if (!own->has_shape()) *own->mutable_shape() = other->shape();
  if (own->shape().dim_size() != other->shape().dim_size()) return;
  for (int i = 0; i < own->shape().dim_size(); ++i) {
    Dimension& dim = *own->mutable_shape()->mutable_dim(i);
    if (dim.value_case() == Dimension::VALUE_NOT_SET) dim = other->shape().dim(i);
  }
}

Fact either(Fact a, Fact b) {
  Fact both{.type = a.type, .is_guess = a.is_guess || b.is_guess};
  if (a.size() && b.size()) both.bytes = std::max(*a.size(), *b.size());
  onnx::TypeProto::Tensor* own = tensor_in(both.type);
  const onnx::TypeProto::Tensor* other = tensor_in(b.type);
  if (own == nullptr || !own->has_shape()) return both;
  if (other == nullptr || !other->has_shape() ||
      own->shape().dim_size() != other->shape().dim_size()) {
    own->clear_shape();
    return both;
  }
  for (int i = 0; i < own->shape().dim_size(); ++i) {
    Dimension& dim = *own->mutable_shape()->mutable_dim(i);
    if (dim.SerializeAsString() != other->shape().dim(i).SerializeAsString()) dim.Clear();
  }
  return both;
}

std::string shape_text(const onnx::TypeProto::Tensor& tensor) {
  std::vector<std::string> dims;
  for (const Dimension& dim : tensor.shape().dim()) {
    dims.push_back(dim.has_dim_value() ? std::to_string(dim.dim_value()) : "N");
  }
  return tensor.has_shape() ? fmt::format("{}", fmt::join(dims, "x")) : "NxN...";
}

std::string describe(const onnx::NodeProto& node, const Inputs& inputs) {
  std::vector<std::string> shapes;
  for (const Fact* input : inputs) {
    if (input != nullptr) shapes.push_back('[' + shape_text(input->type.tensor_type()) + ']');
  }
  return fmt::format("{} on shapes {}", describe(node), fmt::join(shapes, ", "));
}

}  // namespace rondo::dag::detail
