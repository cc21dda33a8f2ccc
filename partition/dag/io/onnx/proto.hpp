#pragma once
// Small questions about ONNX's messages. What recurses here does so on the nesting of subgraphs,
// which protobuf and the inliner both limit.
#include <rondo/partition/dag/engine/element_types.hpp>
#include <rondo/partition/dag/io/source.hpp>

#include <onnx/onnx_pb.h>

#include <functional>
#include <set>

namespace rondo::dag::detail {

[[noreturn]] void bad_model(const std::string& why);

bool is_one_of(const std::string& word, std::initializer_list<std::string_view> words);
bool is_standard(const onnx::NodeProto& node);
bool draws_random_numbers(const onnx::NodeProto& node);
onnx::NodeProto identity_node(const std::string& input, const std::string& output);
/// Such as "Conv conv1", for errors.
std::string describe(const onnx::NodeProto& node);
const onnx::AttributeProto* attribute_of(const onnx::NodeProto& node, std::string_view name);
std::int64_t int_attribute(const onnx::NodeProto& node, std::string_view name,
                           std::int64_t otherwise);
/// The values of a text or message field, by its number, whether or not this version of the library
/// knows it.
std::vector<std::string> newer_field(const google::protobuf::Message& message, int number);

/// Throws `Code::invalid_argument`, which blames `option`, if there is none.
const onnx::ValueInfoProto& input_named(const onnx::GraphProto& graph, const std::string& name,
                                        const char* option);
/// The inputs that a caller may leave out.
std::set<std::string> inputs_with_defaults(const onnx::ModelProto& model);

const onnx::GraphProto& body_named(const onnx::NodeProto& node, const char* name);
/// What an `If` runs.
const onnx::GraphProto& branch_of(const onnx::NodeProto& node, bool condition);
std::vector<const onnx::GraphProto*> bodies_of(const onnx::NodeProto& node);
std::vector<onnx::GraphProto*> mutable_bodies_of(onnx::NodeProto& node);
/// All that `node` reads: its inputs that are not left out, and what its bodies take from outside.
std::vector<std::string> reads_of(const onnx::NodeProto& node);
/// Visits every tensor that is stored in a graph or node, at any depth.
void for_each_stored(onnx::GraphProto& graph, const std::function<void(onnx::TensorProto&)>& visit);
void for_each_stored(onnx::NodeProto& node, const std::function<void(onnx::TensorProto&)>& visit);

/// Visits each name of a value in `node` and in its bodies.
void for_each_name(onnx::NodeProto& node, const std::function<void(std::string&)>& visit);

/// Gives out names that no value or node of a graph has.
class FreshNames {
 public:
  explicit FreshNames(onnx::GraphProto& graph);
  std::string fresh(const std::string& wanted);

 private:
  std::set<std::string> taken_;
  int renamed_ = 0;
};

onnx::TypeProto tensor_type(int element_type, const Dims& dims);
onnx::TypeProto type_of(const onnx::TensorProto& tensor);
/// The type of the dense tensor that it stands for.
onnx::TypeProto type_of(const onnx::SparseTensorProto& sparse);
/// A tensor's dimensions, if all are numbers.
std::optional<Dims> dims_of(const onnx::TypeProto& type);
/// Nothing for what has no fixed size: a shape that is open, strings, a sequence.
std::optional<Bytes> size_of(const onnx::TypeProto& type);
Bytes stored_size(const onnx::TensorProto& tensor);

}  // namespace rondo::dag::detail
