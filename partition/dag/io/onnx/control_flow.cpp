#include <rondo/partition/dag/io/onnx/control_flow.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

std::optional<std::int64_t> scalar_of(const Fact* fact) {
  const std::optional<Dims> numbers = fact != nullptr ? fact->integers() : std::nullopt;
  return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
}

}  // namespace

std::vector<Fact> infer_if(const onnx::NodeProto& node, const Inputs& inputs,
                           const InferBody& infer_body) {
  const auto branch = [&](bool taken) { return infer_body(branch_of(node, taken), {}); };
  if (const auto condition = scalar_of(inputs.at(0))) return branch(*condition != 0);
  std::vector<Fact> outputs = branch(true);
  const std::vector<Fact> others = branch(false);
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = either(outputs[i], others.at(i));
  return outputs;
}

std::optional<std::int64_t> most_rounds(const Inputs& inputs) {
  const std::int64_t most = scalar_of(inputs.at(0)).value_or(-1);
  if (most < 0 || most >= std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  return most;
}

std::vector<Fact> infer_loop(const onnx::NodeProto& node, const Inputs& inputs,
                             const InferBody& infer_body, std::optional<std::int64_t> rounds) {
  const onnx::GraphProto& body = body_named(node, "body");
  std::vector<Fact> carried = {{tensor_type(onnx::TensorProto::INT64, {})},
                               {tensor_type(onnx::TensorProto::BOOL, {})}};
  for (std::size_t i = 2; i < inputs.size(); ++i) {
    carried.push_back(inputs[i] != nullptr ? Fact{inputs[i]->type} : Fact{});
  }
  std::vector<Fact> results;
  // Each repeat opens a dimension or drops a shape, so they come to an end.
  for (bool changed = true; std::exchange(changed, false);) {
    results = infer_body(body, carried);
    for (std::size_t i = 2; i < carried.size(); ++i) {
      const onnx::TypeProto wider = either(carried[i], results.at(i - 1)).type;
      changed = changed || wider.SerializeAsString() != carried[i].type.SerializeAsString();
      carried[i].type = wider;
    }
  }

  std::vector<Fact> outputs(carried.begin() + 2, carried.end());
  for (std::size_t i = carried.size() - 1; i < results.size(); ++i) {
    onnx::TypeProto& stacked = outputs.emplace_back(Fact{results[i].type}).type;
    if (!stacked.tensor_type().has_shape()) continue;
    auto& dims = *stacked.mutable_tensor_type()->mutable_shape()->mutable_dim();
    Dimension& first = *dims.Add();
    if (rounds) first.set_dim_value(*rounds);
    std::rotate(dims.pointer_begin(), dims.pointer_end() - 1, dims.pointer_end());
  }
  return outputs;
}

}  // namespace rondo::dag::detail
