#pragma once
#include <rondo/partition/dag/io/onnx/proto.hpp>

namespace rondo::dag::detail {

/// Makes constants of the `fixed` inputs, and replaces each `If` of the main graph that tests one
/// with the branch that it then takes. Throws `Code::invalid_argument`.
void fix_inputs(onnx::ModelProto& model, const std::map<std::string, std::int64_t>& fixed);

}  // namespace rondo::dag::detail
