#pragma once
#include <rondo/partition/dag/io/onnx/types.hpp>

#include <set>

namespace rondo::dag::detail {

/// The sizes that the user has given, as options or by example. What does not suit the model throws
/// `Code::invalid_argument`.
class GivenSizes {
 public:
  GivenSizes(const onnx::GraphProto& graph, const ReadOptions& options);

  /// A declared type, with numbers for the symbolic sizes that have them.
  onnx::TypeProto with_sizes(onnx::TypeProto type) const;
  /// Whether an option gives the size of this value.
  bool covers(const std::string& name) const;
  /// In a loop's body, the user's shape is the largest that any round has.
  void apply(const std::string& name, Fact& fact, bool is_in_body);
  /// A misspelt name must not pass unnoticed.
  void check_that_all_were_applied() const;

  /// The option that would give the size of this value.
  std::string option_for(const std::string& name, const Fact& fact, bool is_input) const;

 private:
  void take_example(const onnx::ValueInfoProto& input, const Value& example);

  ReadOptions options_;
  std::set<std::string> applied_;
};

}  // namespace rondo::dag::detail
