#include <rondo/partition/dag/pipeline/inputs.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace rondo::dag::detail {
namespace {

template <class... Args>
[[noreturn]] void wrong_input(fmt::format_string<Args...> text, Args&&... args) {
  throw Error(Code::invalid_argument, fmt::format(text, std::forward<Args>(args)...));
}

std::string description_of(const Port& port) {
  std::vector<std::string> dims;
  for (std::size_t i = 0; i < port.shape.size(); ++i) {
    const std::string& symbol = port.symbols[i];
    dims.push_back(port.shape[i] >= 0 ? std::to_string(port.shape[i])
                   : symbol.empty()   ? "?"
                                      : symbol);
  }
  if (port.type.empty()) return "a sequence";
  return dims.empty() ? port.type : fmt::format("{}[{}]", port.type, fmt::join(dims, ", "));
}

bool suits(const Value& value, const Port& port) {
  if (port.type.empty()) return true;  // ONNX Runtime looks at it.
  const auto agrees = [](std::int64_t wanted, std::int64_t dim) {
    return wanted < 0 || wanted == dim;
  };
  return !value.is_sequence() && value.type() == port.type &&
         (port.shape.empty() || std::ranges::equal(port.shape, value.shape(), agrees));
}

bool holds_only(const Value& value, std::int64_t number) {
  const std::span<const std::byte> bytes = value.bytes();
  return std::ranges::count(value.shape(), 1) == std::ssize(value.shape()) && !bytes.empty() &&
         bytes.size() <= sizeof(number) && std::memcmp(bytes.data(), &number, bytes.size()) == 0;
}

}  // namespace

void check_inputs(const Values& given, const StoredPlan& plan, const Wiring& wiring) {
  for (const auto& [name, value] : given) {
    const auto port = std::ranges::find(wiring.inputs, name, &Port::name);
    if (const auto fixed = plan.fixed_inputs.find(name); fixed != plan.fixed_inputs.end()) {
      if (holds_only(value, fixed->second)) continue;
      wrong_input("the input '{0}' must be {1}, as the model was split with --fix {0}={1}", name,
                  fixed->second);
    }
    if (port == wiring.inputs.end()) {
      if (plan.unused_inputs.contains(name)) continue;
      std::vector<std::string> names;
      for (const Port& other : wiring.inputs) names.push_back(other.name);
      wrong_input("there is no input '{}'; there is: {}", name, fmt::join(names, ", "));
    }
    if (suits(value, *port)) continue;
    wrong_input("the input '{}' must be {}, not {}", name, description_of(*port),
                value.description());
  }
  std::vector<std::string> missing;
  for (const Port& port : wiring.inputs) {
    if (given.contains(port.name) || port.has_default || wiring.state.contains(port.name)) continue;
    missing.push_back(fmt::format("'{}' ({})", port.name, description_of(port)));
  }
  if (!missing.empty())
    wrong_input("no value is given for the input {}", fmt::join(missing, ", nor for "));
}

void add_first_state(Values& given, const Wiring& wiring) {
  std::map<std::string, std::int64_t> sizes;
  for (const Port& port : wiring.inputs) {
    for (std::size_t i = 0; given.contains(port.name) && i < port.shape.size(); ++i) {
      if (!port.symbols[i].empty()) sizes.emplace(port.symbols[i], given.at(port.name).shape()[i]);
    }
  }
  for (const Port& port : wiring.inputs) {
    if (given.contains(port.name) || port.has_default) continue;
    if (port.type.empty())
      wrong_input("the state '{}' is a sequence, so the first call must give it", port.name);
    Dims shape = port.shape;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      if (shape[i] < 0) shape[i] = sizes[port.symbols[i]];
    }
    given[port.name] = Value::zeros(port.type, shape);
  }
}

}  // namespace rondo::dag::detail
