#pragma once
#include <rondo/partition/dag/io/onnx/probe.hpp>

#include <set>

namespace rondo::dag::detail {

/// Runs the main graph on the user's example inputs, a node at a time and only as far as it is
/// asked to. It keeps a value only while a node that may yet be run reads it.
class ExampleRun {
 public:
  /// `facts` grows as inference goes on.
  ExampleRun(const onnx::GraphProto& graph, const Values& examples, const Facts& facts,
             Probe& probe);

  /// The facts of that node's outputs, or nothing if it needs an input that has no example. Throws
  /// `std::runtime_error` if ONNX Runtime refuses, or its sizes are not those planned for.
  std::optional<std::vector<Fact>> outputs_of(int node);
  /// The peak of the tensors inside the last node that ran.
  Bytes workspace() const noexcept { return workspace_; }
  /// The inputs whose examples were missed.
  const std::set<std::string>& lacking() const noexcept { return lacking_; }

 private:
  bool is_at_hand(const std::string& name) const;
  std::optional<std::set<int>> nodes_to_run(int last);
  Values run(int node);

  const onnx::GraphProto& graph_;
  const Facts& facts_;
  Probe& probe_;
  Values values_;
  std::unordered_map<std::string, int> makers_;
  std::unordered_map<std::string, std::set<int>> readers_;  // Those that have not run.
  std::set<int> beyond_reach_;                              // Nodes that need a lacking input.
  std::set<std::string> lacking_;
  Bytes workspace_ = 0;
};

}  // namespace rondo::dag::detail
