#pragma once
#include <rondo/partition/dag/io/onnx/onnx_model.hpp>

namespace rondo::dag::detail {

/// Adds to the model's graph what ONNX Runtime and a stage of a pipeline need beside the tensors.
/// Each operation is tried alone in ONNX Runtime, and what cannot be tried is estimated.
void add_overhead(OnnxModel& source);

}  // namespace rondo::dag::detail
