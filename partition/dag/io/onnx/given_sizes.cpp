#include <rondo/partition/dag/io/onnx/given_sizes.hpp>
#include <rondo/partition/dag/io/onnx/symbols.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

template <class... Args>
[[noreturn]] void wrong_option(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(Code::invalid_argument, fmt::format(text, std::forward<Args>(args)...));
}

std::set<std::string> symbols_of(const onnx::GraphProto& graph) {
  std::set<std::string> symbols;
  for (const auto* list : {&graph.input(), &graph.output(), &graph.value_info()}) {
    for (const auto& value : *list) {
      onnx::TypeProto type = value.type();
      for_each_dimension(type, [&](const Dimension& dim) {
        symbols.insert(dim.dim_param());
        for (const std::string& name : names_in(dim.dim_param())) symbols.insert(name);
      });
    }
  }
  symbols.erase("");
  return symbols;
}

void check_shape(const std::string& name, const onnx::TypeProto::Tensor& known, const Dims& dims) {
  bool agrees = !known.has_shape() || known.shape().dim_size() == std::ssize(dims);
  for (int i = 0; agrees && i < known.shape().dim_size(); ++i) {
    agrees = !known.shape().dim(i).has_dim_value() || known.shape().dim(i).dim_value() == dims[i];
  }
  if (agrees) return;
  wrong_option("{} has the shape {}, not {}", name, shape_text(known), fmt::join(dims, "x"));
}

}  // namespace

GivenSizes::GivenSizes(const onnx::GraphProto& graph, const ReadOptions& options)
    : options_(options) {
  const std::set<std::string> symbols = symbols_of(graph);
  for (const auto& [name, size] : options.dims) {
    if (size < 0) wrong_option("the size {} is negative", name);
    if (symbols.contains(name)) continue;
    wrong_option("there is no symbolic size '{}'{}{}", name,
                 symbols.empty() ? "" : "; there is: ", fmt::join(symbols, ", "));
  }
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::any_of(shape.dims, [](std::int64_t dim) { return dim < 0; })) {
      wrong_option("the shape of {} has a negative size", name);
    }
  }
  for (const auto& [name, example] : options.inputs) {
    take_example(input_named(graph, name, "--input"), example);
  }
}

void GivenSizes::take_example(const onnx::ValueInfoProto& input, const Value& example) {
  const std::string& name = input.name();
  const auto& declared = input.type().tensor_type();
  const bool has_shape = !example.is_sequence() && !input.type().has_optional_type();
  if (!has_shape || example.type() == "string") options_.bytes[name] = example.size();
  if (!has_shape) return;
  if (element_type_named(example.type()) != declared.elem_type()) {
    wrong_option("{} takes {}, but its example is {}", name,
                 element_type_name(declared.elem_type()), example.description());
  }
  options_.shapes[name] = {example.shape()};
  for (int i = 0; i < std::min<int>(declared.shape().dim_size(), example.shape().size()); ++i) {
    const std::string& symbol = declared.shape().dim(i).dim_param();
    if (!symbol.empty()) options_.dims.emplace(symbol, example.shape()[i]);
  }
}

onnx::TypeProto GivenSizes::with_sizes(onnx::TypeProto type) const {
  for_each_dimension(type, [&](Dimension& dim) {
    if (const auto size = value_of(dim.dim_param(), options_.dims)) dim.set_dim_value(*size);
    if (dim.dim_value() < 0 || (dim.has_dim_param() && dim.dim_param().empty())) dim.Clear();
  });
  return type;
}

bool GivenSizes::covers(const std::string& name) const {
  return options_.shapes.contains(name) || options_.bytes.contains(name);
}

void GivenSizes::apply(const std::string& name, Fact& fact, bool is_in_body) {
  if (!covers(name)) return;
  applied_.insert(name);
  if (const auto given = options_.shapes.find(name); given != options_.shapes.end()) {
    const auto& [dims, type_name] = given->second;
    const auto& known = fact.type.tensor_type();
    if (!is_in_body && !fact.is_guess) check_shape(name, known, dims);
    fact = {
        tensor_type(type_name.empty() ? known.elem_type() : element_type_named(type_name), dims)};
  }
  if (options_.bytes.contains(name)) fact.bytes = options_.bytes.at(name);
}

void GivenSizes::check_that_all_were_applied() const {
  const auto check = [&](const auto& given, const char* option) {
    for (const auto& [name, value] : given) {
      if (applied_.contains(name) || options_.inputs.contains(name)) continue;
      wrong_option("{} names '{}', which is no input or result here", option, name);
    }
  };
  check(options_.shapes, "--shape");
  check(options_.bytes, "--bytes");
}

std::string GivenSizes::option_for(const std::string& name, const Fact& fact, bool is_input) const {
  onnx::TypeProto type = fact.type;
  const auto& tensor = type.tensor_type();
  const bool is_text = tensor.elem_type() == onnx::TensorProto::STRING && tensor.has_shape();
  if ((is_typed(type) && !type.has_tensor_type()) || is_text) {
    return fmt::format("--bytes {}=N", name);
  }
  std::set<std::string> settings;
  bool all_are_named = is_ranked(type);
  for_each_dimension(type, [&](Dimension& dim) {
    all_are_named = all_are_named && dim.value_case() != Dimension::VALUE_NOT_SET;
    if (fact.is_guess) dim.Clear();
    if (!dim.has_dim_param()) return;
    for (const std::string& symbol : names_in(dim.dim_param())) {
      if (!options_.dims.contains(symbol)) settings.insert(symbol + "=N");
    }
  });
  if (all_are_named && is_input && !settings.empty()) {
    return fmt::format("--dim {}", fmt::join(settings, ","));
  }
  return fmt::format("--shape {}={}{}", name, is_typed(type) ? "" : "TYPE:", shape_text(tensor));
}

}  // namespace rondo::dag::detail
