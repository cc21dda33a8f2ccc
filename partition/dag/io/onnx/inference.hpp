#pragma once
#include <rondo/partition/dag/io/onnx/values.hpp>

namespace rondo::dag::detail {

class Probe;

struct NodeCost {
  std::uint64_t work = 0;
  Bytes scratch = 0;  ///< The peak of the tensors inside its bodies.
};

/// One pass over a model, under `run_isolated`. Gives the main graph's facts, and each node's cost.
/// With `sized`, the result of the first pass, this is the one in which sizes may stay open.
std::pair<Facts, std::vector<NodeCost>> infer_once(const onnx::ModelProto& model,
                                                   const ExternalWeights& weights, Probe& probe,
                                                   const ReadOptions& options, const Facts* sized);

}  // namespace rondo::dag::detail
