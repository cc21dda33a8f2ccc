#include <rondo/partition/dag/io/onnx/work.hpp>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

Dims dims_at(const Inputs& inputs, std::size_t i) {
  if (i >= inputs.size() || inputs[i] == nullptr) return {};
  return dims_of(inputs[i]->type).value_or(Dims());
}

double count(const Dims& dims) { return static_cast<double>(element_count(dims)); }

double per_row(const Dims& dims) {
  return dims.empty() ? 1 : count({dims.begin() + 1, dims.end()});
}

/// One multiply-add for each choice of all its indices. An ellipsis counts as one index.
double einsum_work(std::string_view equation, const Inputs& inputs) {
  std::map<char, double> extents;
  equation = equation.substr(0, equation.find("->"));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::string term(equation.substr(0, equation.find(',')));
    equation.remove_prefix(std::min(term.size() + 1, equation.size()));
    std::erase(term, ' ');
    const Dims dims = dims_at(inputs, i);
    double rest = count(dims);
    for (std::size_t at = 0; at < term.size(); ++at) {
      const std::size_t axis = at < term.find('.') ? at : dims.size() - (term.size() - at);
      if (term[at] == '.' || axis >= dims.size()) continue;
      extents[term[at]] = std::max(extents[term[at]], static_cast<double>(dims[axis]));
      rest /= static_cast<double>(std::max<std::int64_t>(dims[axis], 1));
    }
    extents['.'] = std::max(extents['.'], rest);
  }
  double work = 1;
  for (const auto& [index, extent] : extents) work *= extent;
  return work;
}

/// Each element of the result takes two multiply-adds for each key. Keys lie along the last axis
/// but one, of the second input or of a cache among the outputs. Some operators take weights there.
double attention_work(const Inputs& inputs, const std::vector<Fact>& outputs) {
  const auto length = [](const Dims& dims) { return dims.size() < 3 ? 0 : dims[dims.size() - 2]; };
  const Dims first = dims_at(inputs, 0);
  const Dims second = dims_at(inputs, 1);
  std::int64_t keys = second.size() < 3 ? length(first) : length(second);
  if (outputs.size() > 1) keys = std::max(keys, length(dims_of(outputs[1].type).value_or(Dims())));
  const double result = count(dims_of(outputs[0].type).value_or(Dims()));
  const double projection = second.size() == 2 ? count(first) * static_cast<double>(second[1]) : 0;
  return 2 * result * static_cast<double>(keys) + projection;
}

}  // namespace

std::uint64_t estimate_work(const onnx::NodeProto& node, const Inputs& inputs,
                            const std::vector<Fact>& outputs) {
  double work = 0;
  for (const Fact& output : outputs) work += count(dims_of(output.type).value_or(Dims()));

  const std::string& op = node.op_type();
  const auto is_kind = [&](const char* word) { return op.find(word) != std::string::npos; };
  const Dims first = dims_at(inputs, 0);
  if (is_kind("ConvTranspose")) {
    work = count(first) * per_row(dims_at(inputs, 1));
  } else if (is_kind("Conv")) {
    work *= per_row(dims_at(inputs, op == "QLinearConv" ? 3 : 1));
  } else if ((is_kind("Gemm") || is_kind("MatMul")) && !first.empty()) {
    const bool is_turned = int_attribute(node, "transA", 0) != 0 && first.size() > 1;
    work *= static_cast<double>(first[first.size() - (is_turned ? 2 : 1)]);
  } else if ((is_kind("LSTM") || is_kind("GRU") || is_kind("RNN")) && first.size() == 3) {
    work = count({first[0], first[1]}) * (count(dims_at(inputs, 1)) + count(dims_at(inputs, 2)));
  } else if (is_kind("Attention") && !outputs.empty()) {
    work = std::max(work, attention_work(inputs, outputs));
  } else if (const auto* equation = attribute_of(node, "equation")) {
    work = einsum_work(equation->s(), inputs);
  }
  return static_cast<std::uint64_t>(std::clamp(std::isnan(work) ? 1 : work, 1.0, 0x1p56));
}

}  // namespace rondo::dag::detail
