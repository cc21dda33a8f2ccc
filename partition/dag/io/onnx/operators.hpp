#pragma once
#include <rondo/partition/dag/io/onnx/values.hpp>

namespace rondo::dag::detail {

/// Gives the facts of a body's outputs from those of its inputs.
using InferBody = std::function<std::vector<Fact>(const onnx::GraphProto&, std::vector<Fact>)>;

/// One fact for each output of `node`, an operator of version `opset`. The ONNX library does the
/// work, with some help for operators that are newer than it is. Throws `std::runtime_error` with
/// the reason if that fails.
std::vector<Fact> infer_outputs(const onnx::NodeProto& node, int opset, const Inputs& inputs,
                                const InferBody& infer_body);

/// An estimate: multiply-adds for products, convolutions and recurrent layers, and otherwise the
/// elements that it makes.
std::uint64_t estimate_work(const onnx::NodeProto& node, const Inputs& inputs,
                            const std::vector<Fact>& outputs);

}  // namespace rondo::dag::detail
