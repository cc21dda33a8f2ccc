#include <rondo/partition/dag/io/onnx/control_flow.hpp>
#include <rondo/partition/dag/io/onnx/example_run.hpp>
#include <rondo/partition/dag/io/onnx/given_sizes.hpp>
#include <rondo/partition/dag/io/onnx/inference.hpp>
#include <rondo/partition/dag/io/onnx/missing_sizes.hpp>
#include <rondo/partition/dag/io/onnx/work.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace rondo::dag::detail {
namespace {

/// The values of one graph. A body also sees those of the graphs around it.
struct Scope {
  Scope(const onnx::GraphProto& graph, const Scope* outer) : graph(graph), outer(outer) {
    for (const auto* list : {&graph.value_info(), &graph.input(), &graph.output()}) {
      for (const auto& value : *list) declared[value.name()] = &value.type();
    }
    for (const auto& output : graph.output()) last_reader[output.name()] = graph.node_size();
    for (int i = graph.node_size() - 1; i >= 0; --i) {
      for (std::string& name : reads_of(graph.node(i))) last_reader.emplace(name, i);
    }
  }

  const Fact& at(const std::string& name) const {
    for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
      if (const auto found = scope->facts.find(name); found != scope->facts.end()) {
        return found->second;
      }
    }
    bad_model(fmt::format("{} is read before anything makes it", name));
  }
  bool is_body() const noexcept { return outer != nullptr; }

  const onnx::GraphProto& graph;
  const Scope* outer;
  Facts facts;
  std::unordered_map<std::string, const onnx::TypeProto*> declared;
  std::unordered_map<std::string, int> last_reader;
};

/// One node, and what has been found out about it so far.
struct Finding {
  const onnx::NodeProto& node;
  Inputs inputs;
  std::vector<Fact> outputs;
  NodeCost cost;
  std::string failure;
  bool is_unknown_operator = false;
};

/// Whether the node's outputs have the same ranks at all sizes. They may not where it chooses
/// between bodies, drops whichever axes are 1, or takes a shape of open length.
bool keeps_its_ranks(const Finding& found) {
  const auto is_settled = [](const Fact* input) {
    if (input == nullptr) return true;
    const auto& tensor = input->type.tensor_type();
    const bool may_be_shape =
        tensor.elem_type() == onnx::TensorProto::INT64 && tensor.shape().dim_size() == 1;
    return is_ranked(input->type) && (!may_be_shape || dims_of(input->type));
  };
  const onnx::NodeProto& node = found.node;
  const bool drops_any_axis =
      node.op_type() == "Squeeze" && reads_of(node).size() + node.attribute_size() == 1;
  return bodies_of(node).empty() && !drops_any_axis &&
         std::ranges::all_of(found.inputs, is_settled);
}

/// Adds to each node of a body the tensors that the body has made and still needs at that time.
void add_live_tensors(const Scope& body, std::vector<NodeCost>& costs) {
  std::vector<Bytes> freed(costs.size() + 1);
  Bytes live = 0;
  for (int i = 0; i < body.graph.node_size(); ++i) {
    for (const std::string& name : body.graph.node(i).output()) {
      const auto reader = body.last_reader.find(name);
      if (reader == body.last_reader.end() || body.graph.node(i).op_type() == "Constant") continue;
      const Bytes size = body.at(name).size().value_or(0);  // Only if it does not count.
      live += size;
      freed[reader->second] += size;
    }
    costs[i].scratch += live;
    live -= freed[i];
  }
}

/// One pass over a model.
class Inference {
 public:
  Inference(const onnx::ModelProto& model, const ExternalWeights& weights, Probe& probe,
            const ReadOptions& options, const Facts* sized)
      : main_(model.graph(), nullptr),
        weights_(weights),
        probe_(probe),
        given_(model.graph(), options),
        examples_(model.graph(), options.inputs, main_.facts, probe),
        counts_bodies_(options.count_live.value_or(true)),
        sized_(sized),
        defaults_(inputs_with_defaults(model)) {
    for (const auto& opset : model.opset_import()) {
      opsets_[opset.domain() == "ai.onnx" ? "" : opset.domain()] =
          static_cast<int>(std::clamp<std::int64_t>(opset.version(), 0, 1 << 20));
    }
  }

  std::pair<Facts, std::vector<NodeCost>> run() && {
    std::vector<NodeCost> costs = infer(main_, {});
    missing_.throw_if_any(remedy());
    given_.check_that_all_were_applied();
    return {std::move(main_.facts), std::move(costs)};
  }

 private:
  std::string remedy() const {
    if (has_missed_the_engine_) return "Or let ONNX Runtime find such sizes. " + *probe_.lack();
    if (examples_.lacking().empty()) return "";
    return fmt::format("Or give example inputs, as large as any will be: --input {}=FILE.npy",
                       fmt::join(examples_.lacking(), "=FILE.npy --input "));
  }

  /// Adds the facts of all of a graph's values to its scope. A body gets `inputs` from its node.
  std::vector<NodeCost> infer(Scope& scope, std::vector<Fact> inputs) {
    constexpr int kMostBodies = 100'000;  // A loop's body is gone through twice or more.
    if (++bodies_ > kMostBodies) bad_model("its loops are nested too deep");
    const onnx::GraphProto& graph = scope.graph;
    for (const auto& stored : graph.initializer()) {
      const bool may_be_replaced = !scope.is_body() && defaults_.contains(stored.name()) &&
                                   (sized_ != nullptr || given_.covers(stored.name()));
      if (!may_be_replaced) scope.facts[stored.name()] = fact_of(stored, weights_);
    }
    for (const auto& sparse : graph.sparse_initializer()) {
      scope.facts[sparse.values().name()] = {type_of(sparse)};
    }
    inputs.resize(graph.input_size());
    for (int i = 0; i < graph.input_size(); ++i) {
      if (!scope.facts.contains(graph.input(i).name())) {
        settle(scope, graph.input(i).name(), std::move(inputs[i]), nullptr);
      }
    }

    std::vector<NodeCost> costs;
    for (int i = 0; i < graph.node_size(); ++i) costs.push_back(infer_node(scope, i));
    if (scope.is_body()) add_live_tensors(scope, costs);
    return costs;
  }

  NodeCost infer_node(Scope& scope, int index) {
    const onnx::NodeProto& node = scope.graph.node(index);
    Finding found{node};
    for (const std::string& name : node.input()) {
      found.inputs.push_back(name.empty() ? nullptr : &scope.at(name));
    }
    const std::size_t missing_before = missing_.count();
    ask_the_library(scope, found);
    const auto is_guess = [&](const std::string& name) { return scope.at(name).is_guess; };
    const bool rests_on_guesses = std::ranges::any_of(reads_of(node), is_guess);

    if (bodies_of(node).empty() && is_wanting(scope, found) && has_engine())
      infer_in_engine(scope, found);
    const bool wants_a_run = is_wanting(scope, found) || missing_.count() > missing_before;
    if (sized_ == nullptr && !scope.is_body() && wants_a_run && has_engine() &&
        run_in_engine(index, found)) {
      missing_.keep(missing_before);
    }

    for (int i = 0; i < node.output_size(); ++i) {
      if (node.output(i).empty()) continue;
      found.outputs[i].is_guess |= rests_on_guesses || missing_.count() > missing_before;
      found.outputs[i] = settle(scope, node.output(i), found.outputs[i], &found);
    }
    found.cost.work += estimate_work(node, found.inputs, found.outputs);
    return found.cost;
  }

  void ask_the_library(const Scope& scope, Finding& found) {
    const onnx::NodeProto& node = found.node;
    const InferBody infer_body = [&](const onnx::GraphProto& body, std::vector<Fact> given) {
      Scope inner(body, &scope);
      std::uint64_t work = 0;
      for (const NodeCost& own : infer(inner, std::move(given))) {
        work += own.work;
        found.cost.scratch = std::max(found.cost.scratch, own.scratch);
      }
      found.cost.work = std::max(found.cost.work, work);
      std::vector<Fact> results;
      for (const auto& output : body.output()) results.push_back(inner.at(output.name()));
      return results;
    };

    const std::string op = is_standard(node) ? node.op_type() : "";
    const auto opset = opsets_.find(is_standard(node) ? "" : node.domain());
    if (opset == opsets_.end()) bad_model("no opset is imported for " + describe(node));
    try {
      if (op == "Constant" && node.attribute_size() == 1) {
        found.outputs = {fact_of(node.attribute(0), weights_)};
      } else if (op == "If") {
        found.outputs = infer_if(node, found.inputs, infer_body);
      } else if (op == "Loop") {
        const auto rounds = sized_ == nullptr ? most_rounds(found.inputs) : std::nullopt;
        found.outputs = infer_loop(node, found.inputs, infer_body, rounds);
        const double work =
            static_cast<double>(found.cost.work) * static_cast<double>(rounds.value_or(1));
        found.cost.work = static_cast<std::uint64_t>(std::min(work, 0x1p56));
      } else {
        found.outputs = infer_outputs(node, opset->second, found.inputs, infer_body);
      }
    } catch (const Error&) {
      throw;
    } catch (const std::exception& error) {
      found.failure = error.what();
      found.is_unknown_operator = dynamic_cast<const UnknownOperator*>(&error) != nullptr;
    }
    // Loops often slice by their counter. What stays in a body needs only a bound.
    if (op == "Slice" && scope.is_body() && !found.outputs.empty() && !found.outputs[0].size()) {
      found.outputs[0].bytes = found.inputs[0]->size();
    }
    found.outputs.resize(node.output_size());
  }

  bool has_engine() {
    has_missed_the_engine_ = probe_.lack().has_value();
    return !has_missed_the_engine_;
  }

  void infer_in_engine(const Scope& scope, Finding& found) {
    const bool was_unknown = std::exchange(found.is_unknown_operator, false);
    try {
      const auto fact = [&](const std::string& name) -> const Fact& { return scope.at(name); };
      const std::vector<onnx::TypeProto> types = probe_.infer(found.node, fact);
      for (std::size_t i = 0; i < types.size(); ++i) complete(found.outputs[i].type, types[i]);
      found.failure.clear();
    } catch (const Error&) {
      throw;
    } catch (const std::runtime_error& error) {
      if (was_unknown) found.failure = fmt::format("ONNX Runtime says: {}", error.what());
    }
  }

  bool run_in_engine(int index, Finding& found) try {
    if (!found.failure.empty() && bodies_of(found.node).empty()) return false;
    std::optional<std::vector<Fact>> outputs = examples_.outputs_of(index);
    if (!outputs) return false;
    found.outputs = std::move(*outputs);
    if (!bodies_of(found.node).empty()) {
      found.cost.scratch = std::max(found.cost.scratch, examples_.workspace());
    }
    return true;
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    found.failure = fmt::format("ONNX Runtime says: {}", error.what());
    return false;
  }

  /// Whether this pass has to know more of that value.
  bool is_wanting(const Scope& scope, const std::string& name, const Fact& fact) const {
    if (!scope.last_reader.contains(name)) return false;
    if (sized_ != nullptr) return !is_ranked(fact.type);
    if (scope.is_body()) return counts_bodies_ && !fact.size();
    return !fact.size() || !is_typed(fact.type);
  }
  bool is_wanting(const Scope& scope, const Finding& found) const {
    for (int i = 0; i < found.node.output_size(); ++i) {
      const std::string& name = found.node.output(i);
      if (!given_.covers(name) && is_wanting(scope, name, found.outputs[i])) return true;
    }
    return false;
  }

  /// Adds to what was inferred of a value what the model declares and the user gave, and keeps it.
  /// An input has no `origin`.
  const Fact& settle(Scope& scope, const std::string& name, Fact fact, const Finding* origin) {
    const auto declared = scope.declared.find(name);
    const bool is_passed_in = scope.is_body() && origin == nullptr;
    // What a body declares for its inputs need not hold on every round.
    if (declared != scope.declared.end() && !(is_passed_in && fact.type.has_tensor_type())) {
      complete(fact.type, given_.with_sizes(*declared->second));
    }
    given_.apply(name, fact, scope.is_body());
    if (sized_ != nullptr && !scope.is_body()) {
      onnx::TypeProto outline = sized_->at(name).type;
      for_each_dimension(outline, &Dimension::Clear);
      auto* tensor = tensor_in(outline);
      if (tensor != nullptr && (origin == nullptr || !keeps_its_ranks(*origin)))
        tensor->clear_shape();
      complete(fact.type, std::move(outline));
    } else if (sized_ == nullptr && !is_passed_in && is_wanting(scope, name, fact)) {
      note_as_missing(name, fact, origin);
    }
    const auto [kept, is_new] = scope.facts.emplace(name, std::move(fact));
    if (!is_new) bad_model(fmt::format("{} is made twice", name));
    return kept->second;
  }

  void note_as_missing(const std::string& name, Fact& fact, const Finding* origin) {
    const std::string option = given_.option_for(name, fact, origin == nullptr);
    if (origin == nullptr) {
      missing_.add(name, "it is an input", option);
    } else if (origin->failure.empty()) {
      missing_.add(name, "it cannot be inferred for " + describe(origin->node), option);
    } else if (origin->is_unknown_operator) {
      missing_.add(
          name, fmt::format("inference fails for {} ({})", describe(origin->node), origin->failure),
          option);
    } else if (!fact.is_guess) {  // Where shapes clash, the cause is often a wrong --dim.
      missing_.add(name,
                   fmt::format("inference fails for {} ({})",
                               describe(origin->node, origin->inputs), origin->failure),
                   option);
    }
    MissingSizes::guess(fact,
                        origin == nullptr || origin->inputs.empty() ? nullptr : origin->inputs[0]);
  }

  Scope main_;
  const ExternalWeights& weights_;
  Probe& probe_;
  GivenSizes given_;
  ExampleRun examples_;
  MissingSizes missing_;
  bool counts_bodies_;
  const Facts* sized_;
  std::set<std::string> defaults_;
  std::map<std::string, int> opsets_;
  int bodies_ = 0;
  bool has_missed_the_engine_ = false;
};

}  // namespace

std::pair<Facts, std::vector<NodeCost>> infer_once(const onnx::ModelProto& model,
                                                   const ExternalWeights& weights, Probe& probe,
                                                   const ReadOptions& options, const Facts* sized) {
  return Inference(model, weights, probe, options, sized).run();
}

}  // namespace rondo::dag::detail
