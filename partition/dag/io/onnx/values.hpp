#pragma once
// Exported models compute shapes with ordinary operators: Shape, Gather, Concat and then Reshape.
// The ONNX library follows little of that, so the values of small tensors are worked out here.
#include <rondo/partition/dag/io/onnx/weights.hpp>

#include <cmath>
#include <unordered_map>

namespace rondo::dag::detail {

/// One element of a tensor: a number, a symbolic size, or neither.
struct Element {
  bool is_known() const noexcept { return !std::isnan(number); }
  long double number = NAN;  // Wide enough for any int64.
  std::string symbol;
};

/// What is known of a value before the model runs.
struct Fact {
  std::optional<Bytes> size() const { return bytes ? bytes : size_of(type); }
  /// Its elements, if all are whole numbers.
  std::optional<Dims> integers() const;
  /// Its elements, if all are known, in the form that the library reads.
  std::optional<onnx::TensorProto> as_tensor() const;

  onnx::TypeProto type;
  std::optional<std::vector<Element>> elements;  ///< Only with a shape that is all numbers.
  std::optional<Bytes> bytes;                    ///< Where the type does not tell.
  bool is_guess = false;                         ///< It rests on a size that is missing.
};

using Facts = std::unordered_map<std::string, Fact>;

/// One fact for each of a node's inputs, or null where it is left out.
using Inputs = std::vector<const Fact*>;

Fact fact_of(const onnx::TensorProto& tensor, const ExternalWeights& weights);
/// For the output of a Constant node.
Fact fact_of(const onnx::AttributeProto& value, const ExternalWeights& weights);

/// The elements of a standard node's first output, if it is small and they follow from `inputs`.
/// `type` is that output's.
std::optional<std::vector<Element>> evaluate(const onnx::NodeProto& node, const Inputs& inputs,
                                             const onnx::TypeProto& type);

}  // namespace rondo::dag::detail
