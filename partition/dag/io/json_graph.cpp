#include <rondo/partition/dag/io/source.hpp>

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace rondo::dag::detail {
namespace {

/// An object of the file, and what to call it in an error.
struct Entry {
  [[noreturn]] void refuse(const std::string& why) const {
    throw Error(Code::bad_input, fmt::format("{}: {}", title, why));
  }
  bool has(const char* key) const { return json.contains(key) && !json[key].is_null(); }
  const nlohmann::json& at(const char* key) const {
    if (!has(key)) refuse(fmt::format("\"{}\" is missing", key));
    return json[key];
  }
  const nlohmann::json& list(const char* key) const {
    if (!at(key).is_array()) refuse(fmt::format("\"{}\" must be a list", key));
    return at(key);
  }
  std::string text(const char* key) const {
    if (!at(key).is_string()) refuse(fmt::format("\"{}\" must be text", key));
    return at(key);
  }
  std::uint64_t amount(const char* key) const {
    const nlohmann::json& value = at(key);
    if (value.is_number_unsigned()) return value;
    const double real = value.is_number() ? value.get<double>() : -1;
    if (real < 0 || real > 0x1p53 || real != std::floor(real)) {
      refuse(fmt::format("\"{}\" must be a whole number from 0 up", key));
    }
    return static_cast<std::uint64_t>(real);
  }

  const nlohmann::json& json;
  std::string title;
};

Entry named_entry(const nlohmann::json& json, const char* what, std::size_t index) {
  return {json,
          fmt::format("{} {}", what,
                      Entry{json, fmt::format("{} number {}", what, index + 1)}.text("name"))};
}

TensorKind kind_of(const Entry& tensor) {
  const std::string kind = lower_case(tensor.text("kind"));
  if (kind == "input") return TensorKind::input;
  if (kind == "constant") return TensorKind::constant;
  if (kind == "intermediate") return TensorKind::intermediate;
  if (kind == "output") return TensorKind::output;
  tensor.refuse(fmt::format("\"kind\" is input, constant, intermediate or output, not '{}'", kind));
}

}  // namespace

std::unique_ptr<Source> read_json(std::istream& file) {
  const nlohmann::json json = read_json_file(file);
  const Entry top{json, "the graph"};
  if (top.has("format_version") && top.amount("format_version") != 1) {
    top.refuse(fmt::format("it is of format version {}, and this rondo reads only up to 1",
                           top.amount("format_version")));
  }

  auto source = std::make_unique<Source>();
  Graph& graph = source->graph;
  std::unordered_map<std::string, int> numbers(2 * top.list("tensors").size());
  for (const nlohmann::json& item : top.list("tensors")) {
    const Entry tensor = named_entry(item, "tensor", graph.tensors.size());
    if (!numbers.emplace(tensor.text("name"), graph.tensors.size()).second) {
      tensor.refuse("it is listed twice");
    }
    graph.tensors.push_back({tensor.text("name"), tensor.amount("bytes"), kind_of(tensor)});
  }
  for (const nlohmann::json& item : top.list("ops")) {
    const Entry entry = named_entry(item, "operation", graph.operations.size());
    Bytes touched = 0;
    const auto tensors = [&](const char* key) {
      std::vector<int> indices;
      for (const nlohmann::json& name : entry.list(key)) {
        if (!name.is_string()) entry.refuse(fmt::format("\"{}\" must list tensors' names", key));
        const auto found = numbers.find(name.get_ref<const std::string&>());
        if (found == numbers.end()) entry.refuse("there is no tensor " + name.get<std::string>());
        indices.push_back(found->second);
        touched += graph.tensors[found->second].bytes;
      }
      return indices;
    };
    Operation operation{entry.text("name"), entry.has("type") ? entry.text("type") : "",
                        tensors("inputs"), tensors("outputs")};
    operation.work = entry.has("work") ? entry.amount("work") : touched;
    graph.operations.push_back(std::move(operation));
  }
  return source;
}

}  // namespace rondo::dag::detail
