#pragma once
#include <rondo/partition/dag/io/onnx/values.hpp>

namespace rondo::dag::detail {

/// An estimate: multiply-adds for products, convolutions, attention and recurrent layers, of any
/// domain, and otherwise the elements that the node makes.
std::uint64_t estimate_work(const onnx::NodeProto& node, const Inputs& inputs,
                            const std::vector<Fact>& outputs);

}  // namespace rondo::dag::detail
