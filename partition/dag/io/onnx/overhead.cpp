#include <rondo/partition/dag/io/onnx/isolation.hpp>
#include <rondo/partition/dag/io/onnx/overhead.hpp>
#include <rondo/partition/dag/io/onnx/probe.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace rondo::dag::detail {
namespace {

/// The code that a real model touches and an empty one does not, threads' stacks, and links.
constexpr Bytes kReserve = 8 << 20;
/// ONNX Runtime's own record of a node takes this, and a few copies of its attributes.
constexpr Bytes kBytesPerNode = 6 << 10;
/// A larger operation is not tried, so that planning stays quick and small.
constexpr Bytes kLargestTrial = 256 << 20;
constexpr std::uint64_t kMostTrialWork = 50'000'000'000;

/// An operation's node, and the weights that it needs.
struct Subject {
  Probe::Nodes nodes;     ///< Those that make its weights, and last its own.
  Bytes weights = 0;      ///< As the graph counts them.
  Bytes sources = 0;      ///< What they are computed from, beside that.
  Bytes activations = 0;  ///< Its other inputs, its outputs, and weights that it dequantises.
  Bytes records = 0;
  Bytes halves = 0;          ///< Of its weights, those in float16.
  std::string shared;        ///< The names of the large weights that others read too.
  bool has_filters = false;  ///< Weights of three dimensions or more.
};

Bytes record_size(const onnx::NodeProto& node) {
  Bytes bytes = kBytesPerNode;
  for (const auto& attribute : node.attribute()) {
    if (!attribute.has_t() && !attribute.has_g()) bytes += 3 * attribute.ByteSizeLong();
  }
  for (const onnx::GraphProto* body : bodies_of(node)) {
    for (const onnx::NodeProto& inner : body->node()) bytes += record_size(inner);
  }
  return bytes;
}

Subject subject_of(const OnnxModel& source, std::size_t index, const std::vector<int>& readers) {
  const Operation& operation = source.graph.operations[index];
  Subject subject;
  std::set<std::string> counted;
  for (const auto* list : {&operation.inputs, &operation.outputs}) {
    for (const int number : *list) {
      const auto& [name, bytes, kind] = source.graph.tensors[number];
      if (!counted.insert(name).second) continue;
      (kind == TensorKind::constant ? subject.weights : subject.activations) += bytes;
      if (kind != TensorKind::constant || !source.shapes.sized.contains(name)) continue;
      const auto& shape = source.shapes.sized.at(name).type.tensor_type().shape();
      subject.has_filters |= shape.dim_size() > 2 && !source.kept_quantised.contains(name);
      if (source.shapes.sized.at(name).type.tensor_type().elem_type() == onnx::TensorProto::FLOAT16)
        subject.halves += bytes;
      if (readers[number] > 1 && bytes >= kBytesPerNode) subject.shared += " " + name;
    }
  }

  const onnx::GraphProto& graph = source.model.graph();
  const onnx::NodeProto& own = graph.node(source.node_of[index]);
  for (const int folded : source.folded_nodes_for(reads_of(own))) {
    const onnx::NodeProto& node = graph.node(folded);
    subject.records += record_size(node);
    if (node.op_type() != "Constant") subject.nodes.push_back(&node);
    for (const auto* list : {&node.input(), &node.output()}) {
      for (const std::string& name : *list) {
        if (name.empty() || !counted.insert(name).second) continue;
        (source.kept_quantised.contains(name) ? subject.activations : subject.sources) +=
            source.shapes.sized.at(name).size().value_or(0);
      }
    }
  }
  subject.nodes.push_back(&own);
  subject.records += record_size(own);
  return subject;
}

/// A kernel may pack weights of which it uses every element, and filters are rewritten first.
Usage estimate(const Subject& subject, const Operation& operation) {
  const bool uses_all = operation.work >= subject.weights / sizeof(float);
  return {.rewritten = subject.has_filters ? subject.weights : 0,
          .packed = uses_all ? subject.weights : 0};
}

/// Nothing for an operation that cannot be tried.
using Usages = std::vector<std::optional<Usage>>;

Usages measure(const OnnxModel& source, const std::vector<Subject>& subjects) {
  Usages usages(subjects.size());
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(usages));
  const auto try_each = [&](const std::filesystem::path& folder) {
    Probe probe(source.model, source.weights, folder);
    for (std::size_t i = 0; i < subjects.size() && !probe.lack(); ++i) {
      const Subject& subject = subjects[i];
      if (subject.nodes.empty() || !bodies_of(*subject.nodes.back()).empty() ||
          subject.weights + subject.sources + subject.activations > kLargestTrial ||
          source.graph.operations[i].work > kMostTrialWork) {
        continue;
      }
      try {
        usages[i] = probe.measure(subject.nodes, [&](const std::string& name) -> const Fact& {
          return source.shapes.sized.at(name);
        });
      } catch (const Error&) {
        throw;
      } catch (const std::runtime_error&) {
        continue;  // It may be meant for another engine.
      }
    }
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  try {
    std::memcpy(bytes.data(), run_isolated(try_each).data(), bytes.size());
  } catch (const Error& error) {
    if (error.code() != Code::bad_input) throw;  // Made-up inputs may crash a sound node.
  }
  return usages;
}

/// Puts the operations in the order in which ONNX Runtime runs them, which decides what is live.
/// It goes depth first from the outputs, and takes the input that was made last first.
void put_in_engine_order(OnnxModel& source) {
  std::vector<Operation>& operations = source.graph.operations;
  std::vector<int> makers(source.graph.tensors.size(), -1);
  std::vector<std::pair<int, bool>> stack;  // With whether all before it are placed.
  for (int i = 0; i < std::ssize(operations); ++i) {
    for (const int output : operations[i].outputs) makers[output] = i;
    stack.emplace_back(i, false);
  }
  std::vector<bool> is_seen(operations.size());
  std::vector<Operation> ordered;
  std::vector<int> nodes;
  while (!stack.empty()) {
    const auto [index, is_due] = stack.back();
    stack.pop_back();
    if (is_due) {
      ordered.push_back(std::move(operations[index]));
      nodes.push_back(source.node_of[index]);
    } else if (!is_seen[index]) {
      is_seen[index] = true;
      stack.emplace_back(index, true);
      std::set<int> before;
      for (const int input : operations[index].inputs) before.insert(makers[input]);
      before.erase(-1);
      for (const int maker : before) stack.emplace_back(maker, false);
    }
  }
  operations = std::move(ordered);
  source.node_of = std::move(nodes);
}

/// For each operation, how many of those that follow it only scale its result by weights. The
/// optimiser folds each into a new copy of its filters, which a trial of one node does not show.
std::vector<int> count_folds(const Graph& graph, const std::vector<int>& readers) {
  std::vector<int> folds(graph.operations.size());
  std::map<int, int> by_tensor;
  for (auto i = std::ssize(folds) - 1; i >= 0; --i) {
    const Operation& operation = graph.operations[i];
    if (operation.outputs.size() == 1) folds[i] = by_tensor[operation.outputs[0]];
    std::vector<int> flowing = operation.inputs;
    std::erase_if(flowing,
                  [&](int input) { return graph.tensors[input].kind == TensorKind::constant; });
    const bool scales = is_one_of(operation.type, {"BatchNormalization", "Mul"});
    if (flowing.size() == 1 && readers[flowing[0]] == 1 && (scales || operation.type == "Add")) {
      by_tensor[flowing[0]] = folds[i] + (scales ? 1 : 0);
    }
  }
  return folds;
}

Bytes beyond(Bytes amount, Bytes other) { return amount - std::min(amount, other); }

}  // namespace

void add_overhead(OnnxModel& source) {
  put_in_engine_order(source);
  Graph& graph = source.graph;
  std::vector<int> readers(graph.tensors.size());
  for (const Operation& operation : graph.operations) {
    for (const int input : operation.inputs) ++readers[input];
  }
  std::vector<Subject> subjects(graph.operations.size());
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (source.node_of[i] != OnnxModel::kNoNode) subjects[i] = subject_of(source, i, readers);
  }

  const Usages usages = measure(source, subjects);
  const std::vector<int> folds = count_folds(graph, readers);
  std::map<std::string, int> copies;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const Subject& subject = subjects[i];
    Operation& operation = graph.operations[i];
    const Usage usage = usages[i].value_or(estimate(subject, operation));
    if (!subject.nodes.empty() && !usage.workspace) ++source.estimated_operations;
    // The optimiser holds all that it replaces until it is done. Weights are then packed one at a
    // time. Each original is freed, unless others read it; then kernels of a kind share one copy.
    // Among other nodes, float16 may be widened even where a kernel could take it. Each fold
    // leaves one more copy of a filter, and the filter being rewritten is held three times more.
    const Bytes widened = 2 * subject.halves;
    const Bytes filters = subject.has_filters ? std::max(subject.weights, widened) : 0;
    const Bytes replaced =
        subject.sources + filters * folds[i] +
        (subject.has_filters ? usage.rewritten + widened : std::max(usage.rewritten, widened));
    const Bytes while_packing = beyond(usage.packed, replaced);
    operation.overhead = subject.records + replaced + beyond(while_packing, subject.weights);
    operation.scratch +=
        std::max({while_packing, usage.workspace.value_or(subject.activations), 3 * filters});
    if (subject.shared.empty() || while_packing == 0) continue;
    const std::string name = fmt::format("{}'s copy of{}", operation.type, subject.shared);
    const auto [copy, is_new] = copies.emplace(name, graph.tensors.size());
    if (is_new) graph.tensors.push_back({name, while_packing, TensorKind::constant});
    operation.inputs.push_back(copy->second);
  }
  graph.reserve = kReserve;
}

}  // namespace rondo::dag::detail
