#include <rondo/partition/dag/io/onnx/isolation.hpp>
#include <rondo/partition/dag/io/onnx/probe.hpp>
#include <rondo/partition/dag/io/onnx/shapes.hpp>

#include <ranges>

namespace rondo::dag::detail {
namespace {

// The answer leaves the child process as a graph. Its inputs are the sized facts, its outputs the
// open ones. Its first initializer holds the costs, and the others the elements that are known.

void pack(const Facts& facts, google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& packed,
          onnx::GraphProto* elements = nullptr) {
  for (const auto& [name, fact] : facts) {
    onnx::ValueInfoProto& value = *packed.Add();
    value.set_name(name);
    *value.mutable_type() = fact.type;
    if (fact.bytes) value.set_doc_string(std::to_string(*fact.bytes));
    if (std::optional<onnx::TensorProto> known = fact.as_tensor()) {
      known->set_name(name);
      if (elements != nullptr) elements->add_initializer()->Swap(&*known);
    }
  }
}

Facts unpack(const google::protobuf::RepeatedPtrField<onnx::ValueInfoProto>& packed) {
  Facts facts;
  for (const onnx::ValueInfoProto& value : packed) {
    Fact& fact = facts[value.name()] = {value.type()};
    if (value.has_doc_string()) fact.bytes = std::stoull(value.doc_string());
  }
  return facts;
}

}  // namespace

Shapes infer_shapes(const onnx::ModelProto& model, const ExternalWeights& weights,
                    const ReadOptions& options) {
  const auto infer_twice = [&](const std::filesystem::path& folder) {
    Probe probe(model, weights, folder);
    const auto [sized, costs] = infer_once(model, weights, probe, options, nullptr);
    onnx::GraphProto answer;
    auto& numbers = *answer.add_initializer()->mutable_uint64_data();
    for (const auto& [work, scratch] : costs) {
      numbers.Add(work);
      numbers.Add(scratch);
    }
    pack(sized, *answer.mutable_input(), &answer);
    pack(infer_once(model, weights, probe, {}, &sized).first, *answer.mutable_output());
    return answer.SerializeAsString();
  };
  onnx::GraphProto answer;
  if (!answer.ParseFromString(run_isolated(infer_twice)))
    bad_model("its types are nested too deep");
  Shapes shapes{unpack(answer.input()), unpack(answer.output())};
  const auto& numbers = answer.initializer(0).uint64_data();
  for (int i = 0; i < numbers.size(); i += 2) shapes.costs.push_back({numbers[i], numbers[i + 1]});
  for (const auto& known : answer.initializer() | std::views::drop(1)) {
    shapes.sized.at(known.name()).elements = fact_of(known, weights).elements;
  }
  return shapes;
}

}  // namespace rondo::dag::detail
