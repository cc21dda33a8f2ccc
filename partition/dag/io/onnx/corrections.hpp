#pragma once
// What the ONNX library does not know or gets wrong about standard operators. Debian 12's is 1.12,
// which ends at opset 17.
#include <rondo/partition/dag/io/onnx/values.hpp>

namespace rondo::dag::detail {

/// Rewrites a node of an opset beyond the library as an older one whose outputs have the same
/// shapes. Any other attribute or input that the library does not know makes its check of the node
/// fail, so no shape is guessed. `extra` is room for an input that this adds.
void as_older_operator(onnx::NodeProto& node, Inputs& inputs, Fact& extra);

/// Amends what the library then inferred, given the node as it was. `is_newer` says that its opset
/// is beyond the library.
void correct_outputs(const onnx::NodeProto& node, int opset, bool is_newer, const Inputs& inputs,
                     std::vector<Fact>& outputs);

}  // namespace rondo::dag::detail
