#pragma once
#include <rondo/partition/dag/io/onnx/shapes.hpp>

namespace rondo::dag::detail {

/// An ONNX model as a plain graph. Each node is an operation, except those that only compute
/// constants: these are *folded*, and go into every part that needs their results.
class OnnxModel final : public Source {
 public:
  static constexpr int kNoNode = -1;

  OnnxModel(onnx::ModelProto read, const std::filesystem::path& path, const ReadOptions& options);

  std::string part_file(std::size_t part) const override;
  void write_parts(const Plan& plan, const std::filesystem::path& folder) const override;

  /// The folded nodes behind the constants among `names`, in running order.
  std::vector<int> folded_nodes_for(std::vector<std::string> names) const;

  /// Its functions are inlined, its nodes are in running order, and none is unused.
  onnx::ModelProto model;
  ExternalWeights weights;
  Shapes shapes;
  /// Each operation's node. One that only hands an input or a weight to the caller has none.
  std::vector<int> node_of;
  /// The folded node that makes each constant, or `kNoNode` for an initializer.
  std::unordered_map<std::string, int> constants;
  /// The constants that come from a `DequantizeLinear`. An engine does not compute them as it
  /// loads.
  std::set<std::string> kept_quantised;

 private:
  void fold_constants();
  void describe_ends();
  void add_constant(const std::string& name, std::vector<int>& tensors);
  int tensor_for(const std::string& name, TensorKind kind);
  void add_reading(const std::string& name, Operation& operation);
  void add_operations();

  std::unordered_map<std::string, int> tensors_;
  std::unordered_map<std::string, std::vector<int>> readings_;  // What reading each name takes.
};

}  // namespace rondo::dag::detail
