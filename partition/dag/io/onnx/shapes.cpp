#include <rondo/partition/dag/io/onnx/operators.hpp>
#include <rondo/partition/dag/io/onnx/shapes.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace rondo::dag::detail {
namespace {

using Dimension = onnx::TensorShapeProto::Dimension;

/// The values of one graph. A body also sees those of the graphs around it.
struct Scope {
  const Fact& at(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->facts.find(name); found != scope->facts.end()) {
        return found->second;
      }
    }
    bad_model(fmt::format("{} is read before anything makes it", name));
  }
  const Scope* outer = nullptr;
  Facts facts;
};

/// The type of a tensor, or of the tensors in a sequence or an optional.
onnx::TypeProto::Tensor* tensor_in(onnx::TypeProto& type) {
  if (type.has_sequence_type())
    return tensor_in(*type.mutable_sequence_type()->mutable_elem_type());
  if (type.has_optional_type())
    return tensor_in(*type.mutable_optional_type()->mutable_elem_type());
  return type.has_tensor_type() ? type.mutable_tensor_type() : nullptr;
}

/// Whether the ONNX checker accepts this for what enters or leaves a part.
bool can_be_declared(const onnx::TypeProto& type) {
  if (!type.has_tensor_type()) return type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
  return type.tensor_type().has_shape() && type.tensor_type().elem_type() != 0;
}

/// Fills in what `type` leaves open from `hint`.
void complete(onnx::TypeProto& type, onnx::TypeProto hint) {
  if (type.value_case() == onnx::TypeProto::VALUE_NOT_SET) type = hint;
  onnx::TypeProto::Tensor* own = tensor_in(type);
  const onnx::TypeProto::Tensor* other = tensor_in(hint);
  if (own == nullptr || other == nullptr) return;
  if (own->elem_type() == 0) own->set_elem_type(other->elem_type());
  if (!other->has_shape()) return;
  if (!own->has_shape()) *own->mutable_shape() = other->shape();
  if (own->shape().dim_size() != other->shape().dim_size()) return;
  for (int i = 0; i < own->shape().dim_size(); ++i) {
    Dimension& dim = *own->mutable_shape()->mutable_dim(i);
    if (dim.value_case() == Dimension::VALUE_NOT_SET) dim = other->shape().dim(i);
  }
}

/// What holds for a value that may be either.
Fact either(Fact a, Fact b) {
  Fact both{a.type};
  if (a.size() && b.size()) both.bytes = std::max(*a.size(), *b.size());
  onnx::TypeProto::Tensor* own = tensor_in(both.type);
  const onnx::TypeProto::Tensor* other = tensor_in(b.type);
  if (own == nullptr || !own->has_shape()) return both;
  if (other == nullptr || !other->has_shape() ||
      own->shape().dim_size() != other->shape().dim_size()) {
    own->clear_shape();
    return both;
  }
  for (int i = 0; i < own->shape().dim_size(); ++i) {
    Dimension& dim = *own->mutable_shape()->mutable_dim(i);
    if (dim.SerializeAsString() != other->shape().dim(i).SerializeAsString()) dim.Clear();
  }
  return both;
}

class Inference {
 public:
  /// With `sized`, this is the pass in which sizes may stay open.
  Inference(const onnx::ModelProto& model, const ExternalWeights& weights,
            const ReadOptions& options, const Facts* sized)
      : weights_(weights), options_(options), sized_(sized) {
    for (const auto& opset : model.opset_import()) {
      opsets_[opset.domain() == "ai.onnx" ? "" : opset.domain()] =
          static_cast<int>(std::clamp<std::int64_t>(opset.version(), 0, 1 << 20));
    }
  }

  /// Adds the facts of all of `graph`'s values to `scope`. A body gets `inputs` from its node.
  std::vector<NodeCost> infer(const onnx::GraphProto& graph, Scope& scope,
                              std::vector<Fact> inputs) {
    Frame frame{scope};
    for (const auto* list : {&graph.value_info(), &graph.input(), &graph.output()}) {
      for (const auto& value : *list) frame.declared[value.name()] = &value.type();
    }
    for (const auto& output : graph.output()) frame.last_reader[output.name()] = graph.node_size();
    for (int i = graph.node_size() - 1; i >= 0; --i) {
      for (std::string& name : reads_of(graph.node(i))) frame.last_reader.emplace(name, i);
    }

    for (const auto& stored : graph.initializer()) {
      scope.facts[stored.name()] = fact_of(stored, weights_);
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      scope.facts[sparse.values().name()] = {type_of(sparse)};
    }
    inputs.resize(graph.input_size());
    for (int i = 0; i < graph.input_size(); ++i) {
      const std::string& name = graph.input(i).name();
      if (scope.facts.contains(name)) continue;
      settle(frame, name, std::move(inputs[i]), [&] { return "it is an input"; });
    }

    std::vector<NodeCost> costs;
    for (const onnx::NodeProto& node : graph.node()) costs.push_back(infer(node, frame));
    if (scope.outer != nullptr) add_live_tensors(graph, frame, costs);
    return costs;
  }

  /// A misspelt name must not pass unnoticed.
  void check_every_option_was_used() const {
    const auto check = [&](const auto& given, const char* option) {
      for (const auto& [name, value] : given) {
        if (used_.contains(name)) continue;
        throw Error(Code::invalid_argument,
                    fmt::format("{} names '{}', which is no input or result here", option, name));
      }
    };
    check(options_.shapes, "--shape");
    check(options_.bytes, "--bytes");
  }

 private:
  struct Frame {
    Scope& scope;
    std::unordered_map<std::string, const onnx::TypeProto*> declared;
    std::unordered_map<std::string, int> last_reader;
  };

  onnx::TypeProto with_sizes(onnx::TypeProto type) const {
    onnx::TypeProto::Tensor* tensor = tensor_in(type);
    if (tensor == nullptr || !tensor->has_shape()) return type;
    for (Dimension& dim : *tensor->mutable_shape()->mutable_dim()) {
      const auto given = options_.dims.find(dim.dim_param());
      if (given != options_.dims.end()) dim.set_dim_value(given->second);
      if (dim.dim_value() < 0 || (dim.has_dim_param() && dim.dim_param().empty())) dim.Clear();
    }
    return type;
  }

  /// In a loop's body, the user's shape is the largest that any round has.
  void apply_options(const std::string& name, Fact& fact, bool is_in_body) {
    if (const auto given = options_.shapes.find(name); given != options_.shapes.end()) {
      used_.insert(name);
      const auto& [dims, type_name] = given->second;
      const auto& known = fact.type.tensor_type();
      bool agrees = !known.has_shape() || known.shape().dim_size() == std::ssize(dims);
      for (int i = 0; agrees && i < known.shape().dim_size(); ++i) {
        agrees =
            !known.shape().dim(i).has_dim_value() || known.shape().dim(i).dim_value() == dims[i];
      }
      if (!agrees && !is_in_body) {
        throw Error(Code::invalid_argument, fmt::format("{} has the shape {}, not {}", name,
                                                        shape_text(known), fmt::join(dims, "x")));
      }
      fact = {
          tensor_type(type_name.empty() ? known.elem_type() : element_type_named(type_name), dims)};
    }
    if (const auto given = options_.bytes.find(name); given != options_.bytes.end()) {
      used_.insert(name);
      fact.bytes = given->second;
    }
  }

  static std::string shape_text(const onnx::TypeProto::Tensor& tensor) {
    std::vector<std::string> dims;
    for (const Dimension& dim : tensor.shape().dim()) {
      dims.push_back(dim.has_dim_value() ? std::to_string(dim.dim_value()) : "N");
    }
    return tensor.has_shape() ? fmt::format("{}", fmt::join(dims, "x")) : "NxN...";
  }

  /// Where these clash, the cause is often a --dim that the model cannot take.
  static std::string shapes_text(const Inputs& inputs) {
    std::vector<std::string> shapes;
    for (const Fact* input : inputs) {
      if (input != nullptr) shapes.push_back('[' + shape_text(input->type.tensor_type()) + ']');
    }
    return fmt::format("{}", fmt::join(shapes, ", "));
  }

  static std::string how_to_supply(const std::string& name, const Fact& fact, bool is_input) {
    const auto& tensor = fact.type.tensor_type();
    const bool is_typed = fact.type.value_case() != onnx::TypeProto::VALUE_NOT_SET;
    const bool is_text = tensor.elem_type() == onnx::TensorProto::STRING && tensor.has_shape();
    if ((is_typed && !fact.type.has_tensor_type()) || is_text) {
      return fmt::format("--bytes {}=N", name);
    }
    std::set<std::string> symbols;
    bool all_are_named = tensor.has_shape() && tensor.elem_type() != 0;
    for (const Dimension& dim : tensor.shape().dim()) {
      if (dim.has_dim_param()) symbols.insert(dim.dim_param() + "=N");
      all_are_named = all_are_named && dim.value_case() != Dimension::VALUE_NOT_SET;
    }
    if (all_are_named && is_input && !symbols.empty()) {
      return fmt::format("--dim {}", fmt::join(symbols, ","));
    }
    return fmt::format("--shape {}={}{}", name, tensor.elem_type() == 0 ? "TYPE:" : "",
                       shape_text(tensor));
  }

  /// Adds to what was inferred of a value what the model declares and the user gave, and keeps it.
  void settle(Frame& frame, const std::string& name, Fact fact,
              const std::function<std::string()>& origin, bool is_input = true) {
    const bool is_in_body = frame.scope.outer != nullptr;
    const auto declared = frame.declared.find(name);
    // What a body declares for its inputs need not hold on every round.
    if (declared != frame.declared.end() &&
        !(is_in_body && is_input && fact.type.has_tensor_type())) {
      complete(fact.type, with_sizes(*declared->second));
    }
    apply_options(name, fact, is_in_body);
    if (sized_ != nullptr && !is_in_body) {
      onnx::TypeProto outline = sized_->at(name).type;
      if (auto* tensor = tensor_in(outline); tensor != nullptr && tensor->has_shape()) {
        for (Dimension& dim : *tensor->mutable_shape()->mutable_dim()) dim.Clear();
      }
      complete(fact.type, std::move(outline));
    }
    const bool is_needed = sized_ == nullptr && frame.last_reader.contains(name) &&
                           (!is_in_body || (!is_input && options_.count_live.value_or(true)));
    if (is_needed && !(fact.size() && (is_in_body || can_be_declared(fact.type)))) {
      throw Error(Code::unknown_size,
                  fmt::format("the size of '{}' is not known, as {}; give it with {}", name,
                              origin(), how_to_supply(name, fact, is_input)));
    }
    if (!frame.scope.facts.emplace(name, std::move(fact)).second) {
      bad_model(fmt::format("{} is made twice", name));
    }
  }

  NodeCost infer(const onnx::NodeProto& node, Frame& frame) {
    Inputs inputs;
    for (const std::string& name : node.input()) {
      inputs.push_back(name.empty() ? nullptr : &frame.scope.at(name));
    }
    NodeCost cost;
    std::uint64_t rounds = 1;
    const InferBody infer_body = [&](const onnx::GraphProto& body, std::vector<Fact> given) {
      Scope inner{&frame.scope};
      std::uint64_t work = 0;
      for (const NodeCost& own : infer(body, inner, std::move(given))) {
        work += own.work;
        cost.scratch = std::max(cost.scratch, own.scratch);
      }
      cost.work = std::max(cost.work, work);
      std::vector<Fact> results;
      for (const auto& output : body.output()) results.push_back(inner.at(output.name()));
      return results;
    };

    std::vector<Fact> outputs;
    std::string failure;
    const std::string op = is_standard(node) ? node.op_type() : "";
    const auto opset = opsets_.find(is_standard(node) ? "" : node.domain());
    if (opset == opsets_.end()) bad_model("no opset is imported for " + describe(node));
    try {
      if (op == "Constant" && node.attribute_size() == 1) {
        outputs = {fact_of(node.attribute(0), weights_)};
      } else if (op == "If") {
        outputs = infer_if(node, inputs, infer_body);
      } else if (op == "Loop") {
        outputs = infer_loop(node, inputs, infer_body, rounds);
      } else {
        outputs = infer_outputs(node, opset->second, inputs, infer_body);
      }
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      failure = error.what();
    }
    // Loops often slice by their counter. What stays in a body needs only a bound.
    if (op == "Slice" && frame.scope.outer != nullptr && !outputs.empty() && !outputs[0].size()) {
      outputs[0].bytes = inputs[0]->size();
    }
    outputs.resize(node.output_size());
    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) continue;
      const auto origin = [&] {
        return failure.empty() ? "it cannot be inferred for " + describe(node)
                               : fmt::format("inference fails for {} on shapes {} ({})",
                                             describe(node), shapes_text(inputs), failure);
      };
      settle(frame, node.output(i), std::move(outputs[i]), origin, false);
      outputs[i] = frame.scope.at(node.output(i));
    }
    const double body_work = static_cast<double>(cost.work) * static_cast<double>(rounds);
    cost.work = estimate_work(node, inputs, outputs) +
                static_cast<std::uint64_t>(std::min(body_work, 0x1p56));
    return cost;
  }

  static const onnx::GraphProto& body_named(const onnx::NodeProto& node, const char* name) {
    const onnx::AttributeProto* attribute = attribute_of(node, name);
    if (attribute == nullptr) bad_model(fmt::format("{} has no {}", describe(node), name));
    return attribute->g();
  }

  static std::optional<std::int64_t> scalar_of(const Fact* fact) {
    const std::optional<Dims> numbers = fact != nullptr ? fact->integers() : std::nullopt;
    return numbers && numbers->size() == 1 ? std::optional(numbers->front()) : std::nullopt;
  }

  static std::vector<Fact> infer_if(const onnx::NodeProto& node, const Inputs& inputs,
                                    const InferBody& infer_body) {
    const auto branch = [&](bool taken) {
      return infer_body(body_named(node, taken ? "then_branch" : "else_branch"), {});
    };
    if (const auto condition = scalar_of(inputs.at(0))) return branch(*condition != 0);
    std::vector<Fact> outputs = branch(true);
    const std::vector<Fact> others = branch(false);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = either(outputs[i], others.at(i));
    return outputs;
  }

  /// The library forgets the shapes of carried values. Here they hold if a round preserves them.
  std::vector<Fact> infer_loop(const onnx::NodeProto& node, const Inputs& inputs,
                               const InferBody& infer_body, std::uint64_t& rounds) const {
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

    // The trip count is a bound, as the condition may end the loop sooner.
    const std::int64_t most = scalar_of(inputs.at(0)).value_or(-1);
    const bool is_bounded = most >= 0 && most < std::numeric_limits<std::int32_t>::max();
    if (is_bounded) rounds = most;
    std::vector<Fact> outputs(carried.begin() + 2, carried.end());
    for (std::size_t i = carried.size() - 1; i < results.size(); ++i) {
      onnx::TypeProto& stacked = outputs.emplace_back(Fact{results[i].type}).type;
      if (!stacked.tensor_type().has_shape()) continue;
      auto& dims = *stacked.mutable_tensor_type()->mutable_shape()->mutable_dim();
      Dimension& first = *dims.Add();
      if (is_bounded && sized_ == nullptr) first.set_dim_value(most);
      std::rotate(dims.pointer_begin(), dims.pointer_end() - 1, dims.pointer_end());
    }
    return outputs;
  }

  /// Adds to each node of a body the tensors that the body has made and still needs at that time.
  static void add_live_tensors(const onnx::GraphProto& body, const Frame& frame,
                               std::vector<NodeCost>& costs) {
    std::vector<Bytes> freed(body.node_size() + 1);
    Bytes live = 0;
    for (int i = 0; i < body.node_size(); ++i) {
      for (const std::string& name : body.node(i).output()) {
        const auto reader = frame.last_reader.find(name);
        if (reader == frame.last_reader.end() || body.node(i).op_type() == "Constant") continue;
        const Bytes size = frame.scope.at(name).size().value_or(0);  // Only if it does not count.
        live += size;
        freed[reader->second] += size;
      }
      costs[i].scratch += live;
      live -= freed[i];
    }
  }

  const ExternalWeights& weights_;
  const ReadOptions& options_;
  const Facts* sized_;
  std::map<std::string, int> opsets_;
  std::set<std::string> used_;
};

void check_sizes(const onnx::GraphProto& graph, const ReadOptions& options) {
  std::set<std::string> symbols;
  for (const auto* list : {&graph.input(), &graph.output(), &graph.value_info()}) {
    for (const auto& value : *list) {
      onnx::TypeProto type = value.type();
      const onnx::TypeProto::Tensor* tensor = tensor_in(type);
      if (tensor == nullptr) continue;
      for (const Dimension& dim : tensor->shape().dim()) symbols.insert(dim.dim_param());
    }
  }
  symbols.erase("");
  const auto refuse = [](const std::string& why) { throw Error(Code::invalid_argument, why); };
  for (const auto& [name, size] : options.dims) {
    if (size < 0) refuse(fmt::format("the size {} is negative", name));
    if (symbols.contains(name)) continue;
    refuse(fmt::format("there is no symbolic size '{}'{}{}", name,
                       symbols.empty() ? "" : "; there is: ", fmt::join(symbols, ", ")));
  }
  for (const auto& [name, shape] : options.shapes) {
    if (std::ranges::any_of(shape.dims, [](std::int64_t dim) { return dim < 0; })) {
      refuse(fmt::format("the shape of {} has a negative size", name));
    }
  }
}

}  // namespace

Sizes infer_sizes(const onnx::ModelProto& model, const ExternalWeights& weights,
                  const ReadOptions& options) {
  check_sizes(model.graph(), options);
  Inference inference(model, weights, options, nullptr);
  Scope scope;
  std::vector<NodeCost> costs = inference.infer(model.graph(), scope, {});
  inference.check_every_option_was_used();
  return {std::move(scope.facts), std::move(costs)};
}

Facts infer_open_types(const onnx::ModelProto& model, const ExternalWeights& weights,
                       const Facts& sized) {
  const ReadOptions no_sizes;
  Scope scope;
  Inference(model, weights, no_sizes, &sized).infer(model.graph(), scope, {});
  return std::move(scope.facts);
}

}  // namespace rondo::dag::detail
