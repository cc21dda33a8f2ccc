#include <rondo/partition/dag/io/onnx/corrections.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

void drop_attribute(onnx::NodeProto& node, std::string_view name) {
  auto& all = *node.mutable_attribute();
  all.erase(std::remove_if(all.begin(), all.end(), [&](const auto& a) { return a.name() == name; }),
            all.end());
}

void keep_inputs(onnx::NodeProto& node, Inputs& inputs, int count) {
  for (; node.input_size() > count; inputs.pop_back()) node.mutable_input()->RemoveLast();
}

/// The library gives up on a shape that is only partly numbers, though the rest still holds.
void use_partial_shape(const std::string& op, const Inputs& inputs, Fact& output) {
  const std::size_t which = op == "ConstantOfShape" ? 0 : 1;
  if (which >= inputs.size() || !inputs[which]->elements || inputs[which]->integers()) return;
  auto& dims = *output.type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  const auto& old = inputs[0]->type.tensor_type().shape().dim();
  const std::vector<Element>& elements = *inputs[which]->elements;
  if (op == "Expand" &&
      (!inputs[0]->type.tensor_type().has_shape() || old.size() > std::ssize(elements))) {
    return output.type.mutable_tensor_type()->clear_shape();
  }
  dims.Clear();
  for (const Element& element : elements) {
    const int axis = dims.size() + old.size() - static_cast<int>(elements.size());
    auto& dim = *dims.Add();
    if (op == "Expand" && axis >= 0 && old[axis].dim_value() != 1) {
      if (element.number == 1 || old[axis].has_dim_value() ||
          old[axis].dim_param() == element.symbol) {
        dim = old[axis];
      }
    } else if (element.number > 0 && element.number < 0x1p62L) {
      dim.set_dim_value(static_cast<std::int64_t>(element.number));
    } else if (!element.symbol.empty()) {
      dim.set_dim_param(element.symbol);
    }
  }
}

/// A sequence's type has no length, but it is no bigger than what went into it.
std::optional<Bytes> size_of_contents(const std::string& op, const Inputs& inputs) {
  std::size_t count = 0;
  if (is_one_of(op, {"Identity", "SplitToSequence", "SequenceErase", "OptionalGetElement"})) {
    count = 1;
  } else if (op == "SequenceInsert") {
    count = 2;
  } else if (is_one_of(op, {"SequenceConstruct", "SequenceEmpty", "Optional"})) {
    count = inputs.size();
  } else {
    return std::nullopt;
  }
  Bytes total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (inputs.at(i) == nullptr || !inputs[i]->size()) return std::nullopt;
    total += *inputs[i]->size();
  }
  return total;
}

/// The element type of the first output, where it is not that of an older operator.
std::optional<std::int64_t> newer_element_type(const onnx::NodeProto& node, int opset,
                                               const Inputs& inputs) {
  const auto type_of_input = [&](std::size_t i, int otherwise) {
    return i < inputs.size() && inputs[i] ? inputs[i]->type.tensor_type().elem_type() : otherwise;
  };
  const std::string& op = node.op_type();
  const std::int64_t stated = int_attribute(node, op == "Cast" ? "to" : "output_dtype", 0);
  if (stated != 0) return stated;
  if (op == "QuantizeLinear") return type_of_input(2, onnx::TensorProto::UINT8);
  if (op == "RMSNormalization" || (op == "DequantizeLinear" && opset >= 19))
    return type_of_input(1, 0);
  return std::nullopt;
}

/// Attention's result is its query, with the value's size of head.
void resize_heads(const onnx::NodeProto& node, const Inputs& inputs, Fact& output) {
  if (!output.type.tensor_type().has_shape() || inputs.size() < 3 || inputs[2] == nullptr) return;
  auto& dims = *output.type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  const auto& value = inputs[2]->type.tensor_type().shape().dim();
  if (dims.empty()) return;
  auto& last = *dims.rbegin();
  last.Clear();
  if (value.size() == 4 && dims.size() == 4) last = value[3];
  const std::int64_t heads = int_attribute(node, "kv_num_heads", 0);
  if (value.size() == 3 && value[2].has_dim_value() && heads > 0) {
    const Dims all_heads = {value[2].dim_value() / heads, int_attribute(node, "q_num_heads", -1)};
    last.set_dim_value(static_cast<std::int64_t>(element_count(all_heads)));
  }
}

/// With ceil_mode, a last window that would start in the padding does not count.
void drop_empty_windows(const onnx::NodeProto& node, const Fact& input, Fact& output) {
  const onnx::AttributeProto* strides = attribute_of(node, "strides");
  const onnx::AttributeProto* pads = attribute_of(node, "pads");
  if (strides == nullptr || !output.type.tensor_type().has_shape()) return;
  const auto& from = input.type.tensor_type().shape().dim();
  auto& dims = *output.type.mutable_tensor_type()->mutable_shape()->mutable_dim();
  for (int i = 0; i < strides->ints_size() && i + 2 < std::min(from.size(), dims.size()); ++i) {
    if (!dims[i + 2].has_dim_value()) continue;
    const std::int64_t windows = dims[i + 2].dim_value();
    const long double padding = pads != nullptr && i < pads->ints_size() ? pads->ints(i) : 0;
    if ((windows - 1.0L) * strides->ints(i) >= from[i + 2].dim_value() + padding) {
      dims[i + 2].set_dim_value(windows - 1);
    }
  }
}

}  // namespace

void as_older_operator(onnx::NodeProto& node, Inputs& inputs, Fact& extra) {
  const std::string op = node.op_type();
  for (const char* harmless : {"saturate", "round_mode", "antialias", "precision"}) {
    drop_attribute(node, harmless);
  }
  if (is_one_of(op, {"Gelu", "Mish", "Swish", "GroupNormalization", "RMSNormalization",
                     "RotaryEmbedding", "BitwiseNot", "TensorScatter", "Log1p", "Expm1", "CumProd",
                     "LogCumSumExp", "Cast", "QuantizeLinear", "DequantizeLinear", "Attention"})) {
    node.set_op_type("Identity");
    node.clear_attribute();
    keep_inputs(node, inputs, 1);
    while (node.output_size() > 1) node.mutable_output()->RemoveLast();
  } else if (op.starts_with("Bitwise")) {
    node.set_op_type("Add");
  } else if (op.starts_with("Reduce")) {
    node.set_op_type("ReduceSum");  // The first to take its axes as an input.
  } else if (op == "AveragePool" || op == "LpPool") {
    node.set_op_type("MaxPool");  // The first with dilations.
    drop_attribute(node, "count_include_pad");
    drop_attribute(node, "p");
  } else if (op == "Split" && attribute_of(node, "num_outputs") != nullptr && inputs.at(0)) {
    drop_attribute(node, "num_outputs");
    const auto& dims = inputs[0]->type.tensor_type().shape().dim();
    std::int64_t axis = int_attribute(node, "axis", 0);
    if (axis < 0) axis += dims.size();
    if (axis < 0 || axis >= dims.size() || !dims[static_cast<int>(axis)].has_dim_value()) return;
    // The last piece may be shorter.
    const std::int64_t count = node.output_size();
    std::int64_t left = dims[static_cast<int>(axis)].dim_value();
    const std::int64_t piece = left / count + (left % count != 0 ? 1 : 0);
    extra = {tensor_type(onnx::TensorProto::INT64, Dims{count}), std::vector<Element>()};
    for (std::int64_t i = 0; i < count; ++i, left -= std::min(piece, left)) {
      extra.elements->push_back({static_cast<long double>(std::min(piece, left))});
    }
    keep_inputs(node, inputs, 1);
    node.add_input("pieces");
    inputs.push_back(&extra);
  }
}

void correct_outputs(const onnx::NodeProto& node, int opset, bool is_newer, const Inputs& inputs,
                     std::vector<Fact>& outputs) {
  const std::string& op = node.op_type();
  Fact& first = outputs.at(0);
  if (const auto type = newer_element_type(node, opset, inputs)) {
    first.type.mutable_tensor_type()->set_elem_type(static_cast<int>(*type));
  }
  if (op.ends_with("Pool") && int_attribute(node, "ceil_mode", 0) != 0) {
    for (Fact& output : outputs) drop_empty_windows(node, *inputs.at(0), output);
  }
  // The library has these wrong, so they are left to ONNX Runtime.
  if (op == "STFT" || (op == "DFT" && is_newer)) first.type.mutable_tensor_type()->clear_shape();
  if (op == "Attention") resize_heads(node, inputs, first);
  if (is_one_of(op, {"Reshape", "Expand", "ConstantOfShape"})) use_partial_shape(op, inputs, first);
  if (!size_of(first.type)) first.bytes = size_of_contents(op, inputs);
}

}  // namespace rondo::dag::detail
