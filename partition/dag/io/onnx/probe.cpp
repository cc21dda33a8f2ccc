#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/engine/session.hpp>
#include <rondo/partition/dag/io/onnx/isolation.hpp>
#include <rondo/partition/dag/io/onnx/probe.hpp>

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <set>

namespace rondo::dag::detail {
namespace {

constexpr const char* kEngine = "ONNX Runtime";
constexpr std::chrono::seconds kLongestTrial{20};
constexpr std::size_t kMostWorkspace = std::size_t{4} << 30;

/// Whole numbers are `whole`, and all others zero.
Value made_up(const onnx::TypeProto& type, std::uint8_t whole) {
  const std::optional<Dims> dims = dims_of(type);
  if (!dims) throw std::runtime_error("an input has no shape");
  const std::string name = element_type_name(type.tensor_type().elem_type());
  Value value = Value::zeros(name, *dims);
  const int width = kElementTypes[type.tensor_type().elem_type()].bits / 8;
  if (width == 0 || name.find("int") == std::string::npos) return value;
  auto* bytes = const_cast<std::byte*>(value.bytes().data());
  for (std::size_t at = 0; at < value.bytes().size(); at += width) bytes[at] = std::byte{whole};
  return value;
}

onnx::TypeProto type_at(const Port& port, bool has_rank) {
  if (port.type.empty()) return {};
  onnx::TypeProto type = tensor_type(element_type_named(port.type), port.shape);
  auto symbol = port.symbols.begin();
  for_each_dimension(type, [&](Dimension& dim) {
    if (dim.dim_value() < 0) dim.set_dim_param(*symbol);
    if (dim.has_dim_param() && (symbol->empty() || symbol->starts_with("unk__"))) dim.Clear();
    ++symbol;
  });
  if (!has_rank) type.mutable_tensor_type()->clear_shape();
  return type;
}

/// Calls `step`, whose failures are ONNX Runtime's and not rondo's.
template <class Step>
auto in_engine(const onnx::NodeProto& node, std::chrono::seconds limit, Step step) {
  const ForeignCall call(kEngine, describe(node), limit);
  try {
    return step();
  } catch (const Error& error) {
    if (error.code() == Code::system) throw;
    throw std::runtime_error(error.what());
  }
}

}  // namespace

/// Its values are called by number, so that like nodes give like models.
struct Probe::Excerpt {
  onnx::ModelProto model;
  std::unordered_map<std::string, std::string> names = {{"", ""}};
  std::vector<const onnx::TensorProto*> weights;  ///< For each initializer that is still empty.
};

Probe::Probe(const onnx::ModelProto& model, const ExternalWeights& weights,
             std::filesystem::path folder)
    : model_(model), weights_(weights), folder_(std::move(folder)) {
  for (const auto& tensor : model.graph().initializer()) stored_[tensor.name()] = &tensor;
  for (const onnx::NodeProto& node : model.graph().node()) {
    const onnx::AttributeProto* value = attribute_of(node, "value");
    if (is_standard(node) && node.op_type() == "Constant" && value != nullptr) {
      for (const std::string& name : node.output()) stored_[name] = &value->t();
    }
  }
}

const std::optional<std::string>& Probe::lack() const {
  static const std::optional<std::string> lack = lack_of_engine();
  return lack;
}

Probe::Excerpt Probe::excerpt_of(const Nodes& nodes, const Lookup& fact, bool with_weights,
                                 const Values& values) const {
  Excerpt excerpt;
  excerpt.model.set_ir_version(std::max<std::int64_t>(model_.ir_version(), 4));
  *excerpt.model.mutable_opset_import() = model_.opset_import();
  onnx::GraphProto& graph = *excerpt.model.mutable_graph();
  graph.set_name("excerpt");
  const auto rename = [&](std::string& name) {
    name = excerpt.names.emplace(name, fmt::format("t{}", excerpt.names.size())).first->second;
  };

  for (const onnx::NodeProto* node : nodes) {
    for (std::string name : reads_of(*node)) {
      if (excerpt.names.contains(name)) continue;
      const Fact& known = fact(name);
      const bool is_given = values.contains(name);
      const auto* weight = with_weights && is_stored(name) ? stored_.at(name) : nullptr;
      std::optional<onnx::TensorProto> constant = known.as_tensor();
      rename(name);
      if (is_given || (!constant && weight == nullptr)) {
        onnx::ValueInfoProto& input = *graph.add_input();
        input.set_name(name);
        *input.mutable_type() = known.type;
        if (is_given) for_each_dimension(*input.mutable_type(), &Dimension::Clear);
        continue;
      }
      excerpt.weights.push_back(constant ? nullptr : weight);
      if (!constant) {
        constant.emplace().set_data_type(weight->data_type());
        *constant->mutable_dims() = weight->dims();
      }
      constant->set_name(name);
      *graph.add_initializer() = std::move(*constant);
    }
    onnx::NodeProto& copy = *graph.add_node();
    copy.set_op_type(node->op_type());
    copy.set_domain(node->domain());
    *copy.mutable_input() = node->input();
    *copy.mutable_output() = node->output();
    *copy.mutable_attribute() = node->attribute();
    if (draws_random_numbers(copy) && copy.op_type() != "Dropout" && !attribute_of(copy, "seed")) {
      onnx::AttributeProto& seed = *copy.add_attribute();  // A plan must be repeatable.
      seed.set_name("seed");
      seed.set_type(onnx::AttributeProto::FLOAT);
      seed.set_f(static_cast<float>(std::hash<std::string>()(node->output(0)) % 1000));
    }
    for_each_name(copy, rename);
  }
  for (const std::string& name : graph.node(graph.node_size() - 1).output()) {
    if (!name.empty()) graph.add_output()->set_name(name);
  }
  return excerpt;
}

std::filesystem::path Probe::write(Excerpt& excerpt) {
  if (!std::exchange(has_folder_, true) && ::mkdir(folder_.c_str(), S_IRWXU) != 0) {
    throw Error(Code::system,
                fmt::format("cannot make {}: {}", folder_.string(), std::strerror(errno)));
  }
  onnx::GraphProto& graph = *excerpt.model.mutable_graph();
  for (int i = 0; i < graph.initializer_size(); ++i) {
    if (excerpt.weights[i] == nullptr) continue;
    const std::string name = graph.initializer(i).name();
    (*graph.mutable_initializer(i) = *excerpt.weights[i]).set_name(name);
  }
  // Values of an earlier node may still map the file that had this name.
  std::filesystem::remove(folder_ / "weights");
  std::ofstream data;
  weights_.relocate(graph, folder_ / "weights", data, true);
  std::ofstream file(folder_ / "node.onnx", std::ios::binary);
  if (!excerpt.model.SerializeToOstream(&file) || !file.flush() ||
      (data.is_open() && !data.flush())) {
    throw Error(Code::system,
                fmt::format("cannot write in {}: {}", folder_.string(), std::strerror(errno)));
  }
  return folder_ / "node.onnx";
}

std::vector<onnx::TypeProto> Probe::infer(const onnx::NodeProto& node, const Lookup& fact) {
  Excerpt excerpt = excerpt_of({&node}, fact, false);
  const std::string key = excerpt.model.SerializeAsString();
  if (types_.contains(key)) return types_.at(key);
  const auto load = [&] { return Session(write(excerpt), {.optimise = false}).outputs(); };
  std::vector<Port> ports = in_engine(node, kLongestTrial, load);

  // A scalar and a tensor of unknown rank look alike, until their shapes are outputs too.
  onnx::GraphProto& graph = *excerpt.model.mutable_graph();
  for (const Port& port : ports) {
    if (port.type.empty() || !port.shape.empty()) continue;
    (*graph.add_node() = identity_node(port.name, port.name + "s")).set_op_type("Shape");
    graph.add_output()->set_name(port.name + "s");
  }
  if (graph.node_size() > 1) ports = in_engine(node, kLongestTrial, load);

  std::vector<onnx::TypeProto> types;
  for (const std::string& name : node.output()) {
    const auto port = std::ranges::find(ports, excerpt.names.at(name), &Port::name);
    const auto shape = std::ranges::find(ports, excerpt.names.at(name) + "s", &Port::name);
    const bool has_rank = shape == ports.end() || shape->shape == Dims{0};
    types.push_back(port == ports.end() ? onnx::TypeProto() : type_at(*port, has_rank));
  }
  return types_[key] = types;
}

Values Probe::run(const onnx::NodeProto& node, const Lookup& fact, const Values& values) {
  Excerpt excerpt = excerpt_of({&node}, fact, true, values);
  const std::filesystem::path path = write(excerpt);
  Values inputs;
  for (const auto& [name, value] : values) inputs[excerpt.names.at(name)] = value;
  // With no input of the user's, a node that takes long is malformed.
  const Values made = in_engine(node, values.empty() ? kLongestTrial : std::chrono::seconds(0),
                                [&] { return Session(path, {.optimise = false}).run(inputs); });
  Values outputs;
  for (const std::string& name : node.output()) {
    if (!name.empty()) outputs[name] = made.at(excerpt.names.at(name));
  }
  return outputs;
}

Usage Probe::measure(const Nodes& nodes, const Lookup& fact) {
  Excerpt excerpt = excerpt_of(nodes, fact, true);
  const std::string key = excerpt.model.SerializeAsString();
  if (usages_.contains(key)) return usages_.at(key);
  return usages_[key] =
             in_engine(*nodes.back(), kLongestTrial, [&] { return measure_anew(excerpt); });
}

Usage Probe::measure_anew(Excerpt& excerpt) {
  Arena& arena = Arena::instance();
  arena.restart(kMostWorkspace);
  const std::size_t before = arena.in_use();
  const Session session(write(excerpt), {.save_as = folder_ / "saved.onnx"});
  Usage usage{.packed = arena.in_use() - before};

  std::set<std::string> own;
  for (const auto& [name, number] : excerpt.names) own.insert(number);
  std::ifstream file = open_to_read(folder_ / "saved.onnx");
  onnx::ModelProto saved;
  if (!saved.ParseFromIstream(&file)) throw std::runtime_error("its answer cannot be read");
  for (const auto& weight : saved.graph().initializer()) {
    if (!own.contains(weight.name())) usage.rewritten += stored_size(weight);
  }

  // One is safe as a divisor, and zero as an index.
  for (const std::uint8_t whole : {1, 0}) {
    try {
      Values inputs;
      for (const auto& input : excerpt.model.graph().input()) {
        inputs[input.name()] = made_up(input.type(), whole);
      }
      arena.restart(kMostWorkspace);
      const Values outputs = session.run(inputs);
      usage.workspace = arena.peak() - arena.in_use();
      break;
    } catch (const std::runtime_error&) {
      continue;
    }
  }
  return usage;
}

}  // namespace rondo::dag::detail
