// A plan as JSON, as a picture and as a table.
#include <rondo/partition/dag/io/ports.hpp>
#include <rondo/partition/dag/io/source.hpp>
#include <rondo/partition/dag/search/advice.hpp>
#include <rondo/runtime/base/table.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace rondo::dag {
namespace {

using rondo::detail::aligned;
using rondo::detail::with_commas;

using Json = nlohmann::ordered_json;

constexpr int kPlanFormatVersion = 1;
constexpr std::array kStrategyNames = {"levels", "glow", "best"};

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

std::optional<Bytes> limit_of(const Plan& plan, const Part& part) {
  const std::vector<Bytes>& memory = plan.options.memory;
  if (memory.empty()) return std::nullopt;
  return memory[memory.size() > 1 ? part.device : 0];
}

Json entry_for(const detail::Source& source, const Tensor& tensor) {
  const auto known = source.types.find(tensor.name);
  const bool is_typed = known != source.types.end();
  return {{"name", tensor.name},
          {"type", is_typed ? Json(known->second.name) : Json()},
          {"shape", is_typed ? or_null(known->second.shape) : Json()},
          {"bytes", tensor.bytes}};
}

Json inputs_of(const detail::Source& source, const Part& part, const detail::Ports& ports) {
  std::map<int, bool> reads_elements;
  for (const int index : part.operations) {
    const Operation& operation = source.graph.operations[index];
    for (const int input : operation.inputs) {
      reads_elements[input] |= operation.type != "Shape" && operation.type != "Size";
    }
  }
  for (const int index : part.operations) {
    for (const int output : source.graph.operations[index].outputs) reads_elements.erase(output);
  }
  Json inputs = Json::array();
  for (const auto& [index, needs_elements] : reads_elements) {
    const Tensor& tensor = source.graph.tensors[index];
    const bool has_default = source.defaults.contains(tensor.name);
    if (tensor.kind == TensorKind::constant && !has_default) continue;
    Json& entry = inputs.emplace_back(entry_for(source, tensor));
    entry["from"] = ports.maker[index] < 0 ? Json() : Json(ports.maker[index]);
    if (has_default) entry["has_default"] = true;
    if (!needs_elements) entry["shape_only"] = true;
  }
  return inputs;
}

std::string dumped(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// `text` as it must stand inside a quoted DOT label.
std::string dot_text(const std::string& text) {
  constexpr std::size_t kLongest = 60;
  const std::string tail =
      text.size() > kLongest ? "..." + text.substr(text.size() - kLongest) : text;
  std::string escaped;
  for (const char c : Json::parse(dumped(tail)).get<std::string>()) {  // Now it is valid UTF-8.
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    if (c == '&') escaped += "amp;";
  }
  return escaped;
}

std::string dot_label(const Graph& graph, const std::vector<int>& tensors) {
  constexpr std::size_t kMostListed = 4;
  std::string label;
  Bytes others = 0;
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& tensor = graph.tensors[tensors[i]];
    if (i < kMostListed) {
      label +=
          fmt::format(" {}: {}\\l", dot_text(tensor.name), detail::readable_size(tensor.bytes));
    } else {
      others += tensor.bytes;
    }
  }
  if (tensors.size() <= kMostListed) return label;
  return fmt::format("{} {} more: {}\\l", label, tensors.size() - kMostListed,
                     detail::readable_size(others));
}

std::string beside_baseline(const Plan& plan) {
  // Glow fills as few devices as it can, so its bytes say nothing of a plan that is to use them
  // all.
  if (plan.options.objective == Objective::load) {
    return fmt::format("The busiest part's work: {}.", with_commas(plan.cost()));
  }
  return plan.baseline ? fmt::format("Glow's method moves {}.", with_commas(*plan.baseline))
                       : "Glow's method finds no plan.";
}

std::string verdict_on(const Plan& plan) {
  if (plan.options.strategy != Strategy::best) return "";
  if (plan.optimal) return "This is proved optimal.\n";
  const bool is_load = plan.options.objective == Objective::load;
  if (plan.lower_bound == plan.cost()) {
    return is_load ? "No plan gives its busiest part less work, but one may move fewer bytes.\n"
                   : "No plan moves fewer bytes, but one may have fewer parts.\n";
  }
  return fmt::format("No plan {} {}, so the gap is at most {:.2f}%.\n",
                     is_load ? "gives its busiest part less work than" : "moves fewer bytes than",
                     with_commas(plan.lower_bound), std::ceil(plan.gap() * 10000) / 100);
}

Json checksums_of(const detail::Source& source, std::size_t part,
                  const std::filesystem::path& folder) {
  Json checksums = Json::object();
  if (source.part_file(part).empty() || folder.empty()) return checksums;
  for (const std::string& name : {source.part_file(part), source.weights_file(part)}) {
    if (std::filesystem::exists(folder / name))
      checksums[name] = detail::checksum_of(folder / name);
  }
  return checksums;
}

}  // namespace

std::string Model::json(const Plan& plan) const { return json(plan, {}); }

std::string Model::json(const Plan& plan, const std::filesystem::path& folder) const {
  check(graph(), plan);
  const detail::Ports ports(graph(), plan);
  Json parts = Json::array();
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    const Part& part = plan.parts[k];
    Json outputs = Json::array();
    for (const int index : ports.outputs[k]) {
      const Tensor& tensor = graph().tensors[index];
      Json& entry = outputs.emplace_back(entry_for(*source_, tensor));
      entry["to"] = ports.receivers[index];
      entry["is_result"] = tensor.kind == TensorKind::output;
    }
    Json operations = Json::array();
    for (const int index : part.operations) operations.push_back(graph().operations[index].name);
    const std::string file = source_->part_file(k);
    parts.push_back({{"file", file.empty() ? Json() : Json(file)},
                     {"xxh3", checksums_of(*source_, k, folder)},
                     {"device", part.device},
                     {"memory_limit", or_null(limit_of(plan, part))},
                     {"memory", part.memory.total()},
                     {"input_bytes", part.memory.input},
                     {"output_bytes", part.memory.output},
                     {"constant_bytes", part.memory.constant},
                     {"live_bytes", part.memory.live},
                     {"overhead_bytes", part.memory.overhead},
                     {"work", part.work},
                     {"inputs", inputs_of(*source_, part, ports)},
                     {"outputs", std::move(outputs)},
                     {"operations", std::move(operations)}});
  }
  const Json whole = {{"format", "rondo-plan"},
                      {"format_version", kPlanFormatVersion},
                      {"strategy", kStrategyNames[static_cast<int>(plan.options.strategy)]},
                      {"objective", plan.options.objective == Objective::load ? "load" : "bytes"},
                      {"count_live", graph().count_live},
                      {"communication", plan.communication},
                      {"baseline", or_null(plan.baseline)},
                      {"optimal", plan.optimal},
                      {"lower_bound", plan.lower_bound},
                      {"gap", plan.gap()},
                      {"estimated_operations", source_->estimated_operations},
                      {"fixed_inputs", source_->fixed},
                      {"unused_inputs", source_->unused_inputs},
                      {"parts", std::move(parts)}};
  return dumped(whole, 2) + '\n';
}

std::string Model::dot(const Plan& plan) const {
  check(graph(), plan);
  const detail::Ports ports(graph(), plan);
  std::string text = "digraph plan {\n  node [shape=box];\n";
  for (std::size_t k = 0; k < plan.parts.size(); ++k) {
    const Part& part = plan.parts[k];
    const auto name = [&](int index) { return dot_text(graph().operations[index].name); };
    text += fmt::format(
        "  part{0} [label=\"part {0} on device {1}\\n{2}, of which {3} constant\\n"
        "operations: {4}\\nfirst: {5}\\nlast: {6}\"];\n",
        k, part.device, detail::readable_size(part.memory.total()),
        detail::readable_size(part.memory.constant), part.operations.size(),
        name(part.operations.front()), name(part.operations.back()));

    std::map<int, std::vector<int>> by_maker;
    for (const int tensor : ports.inputs[k]) by_maker[ports.maker[tensor]].push_back(tensor);
    for (const auto& [maker, tensors] : by_maker) {
      const std::string from =
          maker < 0 ? fmt::format("inputs{}", k) : fmt::format("part{}", maker);
      if (maker < 0) text += fmt::format("  {} [shape=oval, label=inputs];\n", from);
      text += fmt::format("  {} -> part{} [label=\"{}\"];\n", from, k, dot_label(graph(), tensors));
    }
    std::vector<int> results = ports.outputs[k];
    std::erase_if(results,
                  [&](int tensor) { return graph().tensors[tensor].kind != TensorKind::output; });
    if (results.empty()) continue;
    text += fmt::format(
        "  outputs{0} [shape=oval, label=outputs];\n  part{0} -> outputs{0} [label=\"{1}\"];\n", k,
        dot_label(graph(), results));
  }
  return text + "}\n";
}

std::string Model::table(const Plan& plan) const {
  check(graph(), plan);
  std::vector<std::vector<std::string>> rows = {
      {"part", "device", "operations", "input", "output", "constant", "live", "memory", "work"}};
  for (const Part& part : plan.parts) {
    const Footprint& memory = part.memory;
    rows.push_back({std::to_string(rows.size() - 1), std::to_string(part.device),
                    with_commas(part.operations.size()), with_commas(memory.input),
                    with_commas(memory.output), with_commas(memory.constant),
                    graph().count_live ? with_commas(memory.live) : "-",
                    with_commas(memory.total()), with_commas(part.work)});
  }
  for (std::size_t k = 0; graph().reserve > 0 && k < rows.size(); ++k) {
    rows[k].insert(rows[k].end() - 2,
                   k == 0 ? "overhead" : with_commas(plan.parts[k - 1].memory.overhead));
  }
  const std::size_t estimated = source_->estimated_operations;
  return fmt::format(
      "{}\nBytes moved: {}. {}\n{}{}", aligned(rows), with_commas(plan.communication),
      beside_baseline(plan), verdict_on(plan),
      estimated == 0 ? ""
                     : fmt::format("The overhead of {} of the {} operations is estimated, as they "
                                   "could not be tried in ONNX Runtime.\n",
                                   with_commas(estimated), with_commas(graph().operations.size())));
}

}  // namespace rondo::dag
