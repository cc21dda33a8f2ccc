// A part is copied from the model message by message, which keeps the fields that are newer than
// the library.
#include <rondo/partition/dag/io/onnx/onnx_model.hpp>
#include <rondo/partition/dag/io/ports.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rondo::dag::detail {
namespace {

/// A copy of `message` without the fields that are named, which are never copied.
template <class Message>
Message copy_without(const Message& message, std::initializer_list<std::string_view> names) {
  using google::protobuf::FieldDescriptor;
  const auto& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  Message copy;
  reflection.MutableUnknownFields(&copy)->MergeFrom(reflection.GetUnknownFields(message));
  for (const FieldDescriptor* field : fields) {
    if (std::ranges::find(names, field->name()) != names.end()) continue;
    if (field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        reflection.AddMessage(&copy, field)
            ->CopyFrom(reflection.GetRepeatedMessage(message, field, i));
      }
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
      reflection.SetString(&copy, field, reflection.GetString(message, field));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
      reflection.SetInt64(&copy, field, reflection.GetInt64(message, field));
    }
  }
  return copy;
}

/// Finds the entries of one of a graph's lists by name.
template <class Entry>
class Index {
 public:
  template <class Name>
  Index(const google::protobuf::RepeatedPtrField<Entry>& entries, Name name_of) {
    for (const Entry& entry : entries) by_name_[std::invoke(name_of, entry)] = &entry;
  }
  explicit Index(const google::protobuf::RepeatedPtrField<Entry>& entries)
      : Index(entries, [](const Entry& entry) { return entry.name(); }) {}

  const Entry* find(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }
  void copy(const std::string& name, google::protobuf::RepeatedPtrField<Entry>* to) const {
    if (const Entry* entry = find(name)) *to->Add() = *entry;
  }

 private:
  std::unordered_map<std::string, const Entry*> by_name_;
};

class PartWriter {
 public:
  PartWriter(const OnnxModel& source, const Plan& plan)
      : source_(source), whole_(source.model.graph()), plan_(plan), ports_(source.graph, plan) {}

  onnx::ModelProto build(std::size_t k) const {
    onnx::ModelProto model = copy_without(source_.model, {"graph", "training_info"});
    onnx::GraphProto& part = *model.mutable_graph() =
        copy_without(whole_, {"node", "initializer", "sparse_initializer", "input", "output",
                              "value_info", "quantization_annotation"});
    part.set_name(fmt::format("{} part {}", whole_.name(), k));

    std::set<std::string> ends;
    // An output's declared shape may be stale, and ONNX Runtime enforces those of inputs.
    for (const int tensor : ports_.inputs[k])
      *part.add_input() = declaration(tensor, inputs_, ends);
    for (const int tensor : ports_.outputs[k])
      *part.add_output() = declaration(tensor, outputs_, ends);

    std::vector<int> nodes;
    std::vector<std::string> reads(ends.begin(), ends.end());
    for (const int operation : plan_.parts[k].operations) {
      const int node = source_.node_of[operation];
      if (node == OnnxModel::kNoNode) continue;
      nodes.push_back(node);
      for (std::string& name : reads_of(whole_.node(node))) reads.push_back(std::move(name));
    }
    std::set<std::string> names(reads.begin(), reads.end());
    // These come first, so that ONNX Runtime dequantises each weight only when it is needed.
    for (const int node : source_.folded_nodes_for(std::move(reads))) {
      *part.add_node() = whole_.node(node);
      names.insert(whole_.node(node).input().begin(), whole_.node(node).input().end());
    }
    std::ranges::sort(nodes);
    for (const int node : nodes) *part.add_node() = whole_.node(node);

    for (const std::string& name : names) {
      stored_.copy(name, part.mutable_initializer());
      sparse_.copy(name, part.mutable_sparse_initializer());
      annotations_.copy(name, part.mutable_quantization_annotation());
      // A weight that is also an input has a default, or comes from a model of IR version 3.
      if (source_.constants.contains(name)) inputs_.copy(name, part.mutable_input());
      if (!ends.contains(name)) notes_.copy(name, part.mutable_value_info());
    }
    return model;
  }

 private:
  onnx::ValueInfoProto declaration(int tensor, const Index<onnx::ValueInfoProto>& originals,
                                   std::set<std::string>& declared) const {
    const std::string& name = source_.graph.tensors[tensor].name;
    declared.insert(name);
    const onnx::ValueInfoProto* own =
        inputs_.find(name) ? inputs_.find(name) : originals.find(name);
    onnx::ValueInfoProto value = own != nullptr ? *own : onnx::ValueInfoProto();
    value.set_name(name);
    if (!value.has_type() ||
        (value.type().has_tensor_type() && !value.type().tensor_type().has_shape())) {
      *value.mutable_type() = source_.shapes.open.at(name).type;
    }
    return value;
  }

  const OnnxModel& source_;
  const onnx::GraphProto& whole_;
  const Plan& plan_;
  const Ports ports_;
  const Index<onnx::ValueInfoProto> inputs_{whole_.input()};
  const Index<onnx::ValueInfoProto> outputs_{whole_.output()};
  const Index<onnx::ValueInfoProto> notes_{whole_.value_info()};
  const Index<onnx::TensorProto> stored_{whole_.initializer()};
  const Index<onnx::SparseTensorProto> sparse_{
      whole_.sparse_initializer(), [](const auto& sparse) { return sparse.values().name(); }};
  const Index<onnx::TensorAnnotation> annotations_{whole_.quantization_annotation(),
                                                   &onnx::TensorAnnotation::tensor_name};
};

}  // namespace

std::string OnnxModel::part_file(std::size_t part) const {
  return fmt::format("part-{}.onnx", part);
}

void OnnxModel::write_parts(const Plan& plan, const std::filesystem::path& folder) const {
  const PartWriter writer(*this, plan);
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    onnx::ModelProto part = writer.build(k);
    const std::filesystem::path data_path = folder / weights_file(k);
    std::ofstream data;
    weights.relocate(*part.mutable_graph(), data_path, data, graph.reserve > 0);
    if (data.is_open()) finish_writing(data, data_path);
    std::ofstream file(folder / part_file(k), std::ios::binary);
    if (!part.SerializeToOstream(&file) && file) {
      bad_model(part_file(k) + " would pass 2 GB; save the model with external data");
    }
    finish_writing(file, folder / part_file(k));
  }
}

}  // namespace rondo::dag::detail
