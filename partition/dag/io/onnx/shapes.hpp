#pragma once
#include <rondo/partition/dag/io/onnx/inference.hpp>

namespace rondo::dag::detail {

/// What is known of the main graph.
struct Shapes {
  Facts sized;                  ///< With the user's sizes put in.
  Facts open;                   ///< What holds whatever the sizes are, for the parts to declare.
  std::vector<NodeCost> costs;  ///< For each node.
};

/// Infers every value's type, with the ONNX library and, where that cannot tell, ONNX Runtime. The
/// nodes must be in running order. Throws `Code::unknown_size` with all values that are read and
/// whose sizes are not known.
Shapes infer_shapes(const onnx::ModelProto& model, const ExternalWeights& weights,
                    const ReadOptions& options);

}  // namespace rondo::dag::detail
