#pragma once
#include <rondo/partition/dag/io/onnx/types.hpp>

namespace rondo::dag::detail {

/// Gives the facts of a body's outputs from those of its inputs.
using InferBody = std::function<std::vector<Fact>(const onnx::GraphProto&, std::vector<Fact>)>;

/// The library has no such operator, or not in that form.
struct UnknownOperator : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One fact for each output of `node`, an operator of version `opset`. The ONNX library does the
/// work, with some help for operators that are newer than it is. Throws `std::runtime_error` with
/// the reason if that fails.
std::vector<Fact> infer_outputs(const onnx::NodeProto& node, int opset, const Inputs& inputs,
                                const InferBody& infer_body);

}  // namespace rondo::dag::detail
