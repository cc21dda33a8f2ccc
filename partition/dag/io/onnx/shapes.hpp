#pragma once
#include <rondo/partition/dag/io/onnx/values.hpp>

#include <unordered_map>

namespace rondo::dag::detail {

using Facts = std::unordered_map<std::string, Fact>;

struct NodeCost {
  std::uint64_t work = 0;
  Bytes scratch = 0;  ///< The peak of the tensors inside its bodies.
};

struct Sizes {
  Facts facts;                  ///< For the values of the main graph.
  std::vector<NodeCost> costs;  ///< For its nodes.
};

/// Infers every value's type with the user's sizes put in. The nodes must be in running order.
/// Throws `Code::unknown_size` for the first value that is read and whose size is not known.
Sizes infer_sizes(const onnx::ModelProto& model, const ExternalWeights& weights,
                  const ReadOptions& options);

/// The types that hold whatever the sizes are, for declaring what enters and leaves a part. `sized`
/// gives the ranks and element types that cannot be inferred without sizes.
Facts infer_open_types(const onnx::ModelProto& model, const ExternalWeights& weights,
                       const Facts& sized);

}  // namespace rondo::dag::detail
