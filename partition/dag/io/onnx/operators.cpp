#include <rondo/partition/dag/io/onnx/corrections.hpp>
#include <rondo/partition/dag/io/onnx/isolation.hpp>
#include <rondo/partition/dag/io/onnx/operators.hpp>

#include <fmt/core.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <list>

namespace rondo::dag::detail {
namespace {

constexpr std::chrono::seconds kLongestInference{2};

/// What the library's inference function for one node reads and writes.
class NodeContext final : public onnx::InferenceContext {
 public:
  NodeContext(const onnx::NodeProto& node, const Inputs& inputs, const InferBody& infer_body)
      : outputs(node.output_size()), node_(node), inputs_(inputs), infer_body_(infer_body) {
    for (const Fact* input : inputs) data_.push_back(input ? input->as_tensor() : std::nullopt);
  }

  const onnx::AttributeProto* getAttribute(const std::string& name) const override {
    return attribute_of(node_, name);
  }
  std::size_t getNumInputs() const override { return inputs_.size(); }
  const onnx::TypeProto* getInputType(std::size_t i) const override {
    return inputs_.at(i) != nullptr ? &inputs_[i]->type : nullptr;
  }
  const onnx::TensorProto* getInputData(std::size_t i) const override {
    return data_.at(i) ? &*data_[i] : nullptr;
  }
  const onnx::SparseTensorProto* getInputSparseData(std::size_t) const override { return nullptr; }
  const onnx::TensorShapeProto* getSymbolicInput(std::size_t) const override { return nullptr; }
  std::size_t getNumOutputs() const override { return outputs.size(); }
  onnx::TypeProto* getOutputType(std::size_t i) override { return &outputs.at(i).type; }
  onnx::GraphInferencer* getGraphAttributeInferencer(const std::string& name) override {
    const onnx::AttributeProto* attribute = attribute_of(node_, name);
    if (attribute == nullptr) throw std::runtime_error("it has no " + name);
    return &bodies_.emplace_back(attribute->g(), infer_body_);
  }

  std::vector<Fact> outputs;

 private:
  struct Body final : onnx::GraphInferencer {
    Body(const onnx::GraphProto& graph, const InferBody& infer) : graph(graph), infer(infer) {}
    std::vector<const onnx::TypeProto*> doInferencing(
        const std::vector<const onnx::TypeProto*>& types,
        const std::vector<const onnx::TensorProto*>& /*data*/) override {
      std::vector<Fact> inputs;
      for (const auto* type : types) inputs.push_back(type != nullptr ? Fact{*type} : Fact{});
      results = infer(graph, std::move(inputs));
      std::vector<const onnx::TypeProto*> found;
      for (const Fact& result : results) found.push_back(&result.type);
      return found;
    }
    const onnx::GraphProto& graph;
    const InferBody& infer;
    std::vector<Fact> results;
  };

  const onnx::NodeProto& node_;
  const Inputs& inputs_;
  const InferBody& infer_body_;
  std::vector<std::optional<onnx::TensorProto>> data_;
  std::list<Body> bodies_;
};

/// For an operator that the library defines as a function of others.
void infer_through(const onnx::FunctionProto& function,
                   [[maybe_unused]] const onnx::NodeProto& node, onnx::InferenceContext& context) {
#ifdef RONDO_RECENT_ONNX  // It no longer exports InferShapeForFunctionNode.
  std::vector<onnx::TypeProto> inputs(context.getNumInputs());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const onnx::TypeProto* type = context.getInputType(i)) inputs[i] = *type;
  }
  const auto outputs = onnx::shape_inference::InferFunctionOutputTypes(
      function, inputs, {node.attribute().begin(), node.attribute().end()});
  for (std::size_t i = 0; i < std::min(outputs.size(), context.getNumOutputs()); ++i) {
    *context.getOutputType(i) = outputs[i];
  }
#else
  onnx::shape_inference::InferShapeForFunctionNode(function, onnx::OpSchemaRegistry::Instance(),
                                                   context);
#endif
}

std::string library_words(const std::exception& error) {
  const std::string text = error.what();
  const std::size_t start = text.starts_with('[') ? text.find(' ') + 1 : 0;
  return text.substr(start, text.find('\n') - start);
}

}  // namespace

std::vector<Fact> infer_outputs(const onnx::NodeProto& original, int opset,
                                const Inputs& original_inputs, const InferBody& infer_body) {
  const int newest = onnx::OpSchemaRegistry::DomainToVersionRange::Instance().Map().at("").second;
  onnx::NodeProto node = original;
  Inputs inputs = original_inputs;
  Fact extra;
  const bool is_newer = is_standard(node) && opset > newest;
  if (is_newer) as_older_operator(node, inputs, extra);
  const onnx::OpSchema* schema = onnx::OpSchemaRegistry::Schema(
      node.op_type(), opset, is_standard(node) ? std::string() : node.domain());
  if (schema == nullptr) throw UnknownOperator("the ONNX library does not know this operator");
  for (int i = 0; i < node.input_size(); ++i) {
    if (inputs[i] != nullptr && inputs[i]->type.value_case() == onnx::TypeProto::VALUE_NOT_SET) {
      throw std::runtime_error(fmt::format("its input {} has no known type", node.input(i)));
    }
  }

  NodeContext context(node, inputs, infer_body);
  bool is_verified = false;
  try {
    const ForeignCall call("the ONNX library", describe(original, original_inputs),
                           kLongestInference);
    schema->Verify(node);
    is_verified = true;
    if (schema->has_type_and_shape_inference_function()) {
      schema->GetTypeAndShapeInferenceFunction()(context);
    } else if (schema->HasFunction()) {
      infer_through(*schema->GetFunction(), node, context);
    }
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (is_verified || !is_newer) throw std::runtime_error(library_words(error));
    throw UnknownOperator(fmt::format("the ONNX library knows opsets up to {}, and says: {}",
                                      newest, library_words(error)));
  }

  std::vector<Fact> outputs = std::move(context.outputs);
  if (!is_standard(node)) return outputs;
  correct_outputs(original, opset, is_newer, original_inputs, outputs);
  outputs.at(0).elements = evaluate(original, original_inputs, outputs[0].type);
  return outputs;
}

}  // namespace rondo::dag::detail
