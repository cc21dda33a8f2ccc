#pragma once
// The library forgets too much at `If` and `Loop`, so their outputs are inferred here.
#include <rondo/partition/dag/io/onnx/operators.hpp>

namespace rondo::dag::detail {

/// From the branch that a known condition takes, or else what holds for both.
std::vector<Fact> infer_if(const onnx::NodeProto& node, const Inputs& inputs,
                           const InferBody& infer_body);

/// The most rounds that a `Loop` makes, if that is known. Its condition may end it sooner.
std::optional<std::int64_t> most_rounds(const Inputs& inputs);
/// The shapes of carried values hold if a round preserves them. What the rounds stack up has
/// `rounds` rows.
std::vector<Fact> infer_loop(const onnx::NodeProto& node, const Inputs& inputs,
                             const InferBody& infer_body, std::optional<std::int64_t> rounds);

}  // namespace rondo::dag::detail
