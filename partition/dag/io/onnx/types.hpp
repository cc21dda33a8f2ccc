#pragma once
// Types that are only partly known.
#include <rondo/partition/dag/io/onnx/values.hpp>

namespace rondo::dag::detail {

using Dimension = onnx::TensorShapeProto::Dimension;

/// The type of a tensor, or of the tensors in a sequence or an optional. Null for anything else.
onnx::TypeProto::Tensor* tensor_in(onnx::TypeProto& type);
/// Visits each dimension of that.
void for_each_dimension(onnx::TypeProto& type, const std::function<void(Dimension&)>& visit);
/// Whether it says what kind of value it is, and for a tensor the elements' type.
bool is_typed(const onnx::TypeProto& type);
/// Whether it also has a rank, if it is a tensor's.
bool is_ranked(const onnx::TypeProto& type);
/// Fills in what `type` leaves open from `hint`.
void complete(onnx::TypeProto& type, onnx::TypeProto hint);
/// What holds for a value that may be either.
Fact either(Fact a, Fact b);

/// Such as "2xNx768".
std::string shape_text(const onnx::TypeProto::Tensor& tensor);
/// Such as "Add 'sum' on shapes [2x3], [3]".
std::string describe(const onnx::NodeProto& node, const Inputs& inputs);

}  // namespace rondo::dag::detail
