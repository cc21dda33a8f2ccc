#pragma once
#include <rondo/partition/dag/io/onnx/types.hpp>

namespace rondo::dag::detail {

/// What a node takes in ONNX Runtime, beside its tensors.
struct Usage {
  Bytes rewritten = 0;  ///< Weights that the optimiser makes, while it still holds the model's.
  Bytes packed = 0;     ///< Weights that the node's kernel lays out for itself.
  std::optional<Bytes> workspace;  ///< What it holds only while it runs.
};

/// Asks ONNX Runtime about a node, by making a model of that node alone. It is for use under
/// `run_isolated`. Where ONNX Runtime refuses, a call throws `std::runtime_error` with its words.
class Probe {
 public:
  using Nodes = std::vector<const onnx::NodeProto*>;
  using Lookup = std::function<const Fact&(const std::string&)>;

  /// Its files go into `folder`, which it makes.
  Probe(const onnx::ModelProto& model, const ExternalWeights& weights,
        std::filesystem::path folder);

  /// Why ONNX Runtime cannot be asked, if it cannot.
  const std::optional<std::string>& lack() const;
  /// Whether the model itself holds the elements of this value of the main graph.
  bool is_stored(const std::string& name) const { return stored_.contains(name); }

  /// The types of the node's outputs, as far as they can be told without running it.
  std::vector<onnx::TypeProto> infer(const onnx::NodeProto& node, const Lookup& fact);
  /// Runs a node of the main graph. `values` has what it reads that is neither stored nor known.
  Values run(const onnx::NodeProto& node, const Lookup& fact, const Values& values);
  /// Loads the last of `nodes` with those that make its weights, and runs it on made-up inputs.
  Usage measure(const Nodes& nodes, const Lookup& fact);

 private:
  struct Excerpt;
  Excerpt excerpt_of(const Nodes& nodes, const Lookup& fact, bool with_weights,
                     const Values& values = {}) const;
  std::filesystem::path write(Excerpt& excerpt);
  Usage measure_anew(Excerpt& excerpt);

  const onnx::ModelProto& model_;
  const ExternalWeights& weights_;
  std::filesystem::path folder_;
  bool has_folder_ = false;
  std::unordered_map<std::string, const onnx::TensorProto*> stored_;
  // Layers repeat, so answers are kept by the excerpt's bytes, without its weights.
  std::unordered_map<std::string, std::vector<onnx::TypeProto>> types_;
  std::unordered_map<std::string, Usage> usages_;
};

}  // namespace rondo::dag::detail
