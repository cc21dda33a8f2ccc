#pragma once
#include <rondo/partition/dag/io/onnx/proto.hpp>

namespace rondo::dag::detail {

/// Replaces each call of a model-local function by its body, so that a cut can fall inside it.
/// Throws `Code::bad_input` for functions that call themselves or swell beyond reason.
void inline_functions(onnx::ModelProto& model);

}  // namespace rondo::dag::detail
