#include <rondo/partition/dag/pipeline/wiring.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rondo::dag::detail {
namespace {

/// `to`, with what `from`'s star stands for in `name`. Nothing if `from` does not match.
std::optional<std::string> substitute(const std::string& name, std::string_view from,
                                      std::string to) {
  const std::size_t star = from.find('*');
  if (star == std::string::npos) return name == from ? std::optional(to) : std::nullopt;
  if (name.size() + 1 < from.size() || !name.starts_with(from.substr(0, star)) ||
      !name.ends_with(from.substr(star + 1))) {
    return std::nullopt;
  }
  if (const std::size_t place = to.find('*'); place != std::string::npos) {
    to.replace(place, 1, name.substr(star, name.size() + 1 - from.size()));
  }
  return to;
}

std::map<std::string, Wiring::Feedback> find_state(
    const StoredPlan& plan, const std::vector<Port>& inputs,
    const std::map<std::string, std::string>& patterns) {
  std::map<std::string, int> makers;
  std::vector<std::string> outputs;
  for (int k = 0; k < std::ssize(plan.parts); ++k) {
    for (const std::string& name : plan.parts[k].results) makers[outputs.emplace_back(name)] = k;
  }
  std::map<std::string, Wiring::Feedback> state;
  for (const auto& [from, to] : patterns) {
    std::vector<std::string> others;
    for (const Port& input : inputs) {
      const std::optional<std::string> output = substitute(input.name, from, to);
      if (!output) {
        others.push_back(input.name);
      } else if (makers.contains(*output)) {
        state[input.name] = {*output, makers.at(*output)};
      } else {
        throw Error(
            Code::invalid_argument,
            fmt::format("the state {} would come from '{}', which is no output; there is: {}",
                        input.name, *output, fmt::join(outputs, ", ")));
      }
    }
    if (others.size() < inputs.size()) continue;
    throw Error(Code::invalid_argument, fmt::format("the state '{}' is no input; there is: {}",
                                                    from, fmt::join(others, ", ")));
  }
  return state;
}

void check_outputs(const StoredPlan& plan, const std::vector<Signature>& parts) {
  const auto expect = [&](int part, const std::string& name) {
    if (std::ranges::count(parts[part].outputs, name, &Port::name) > 0) return;
    throw Error(Code::bad_input,
                fmt::format("{} does not make {}, as the plan says; is it from another split?",
                            plan.parts[part].file.string(), name));
  };
  for (int k = 0; k < std::ssize(parts); ++k) {
    for (const auto& [name, maker] : plan.parts[k].makers) expect(maker, name);
    for (const std::string& name : plan.parts[k].results) expect(k, name);
  }
}

}  // namespace

Wiring::Wiring(const StoredPlan& plan, const std::vector<Signature>& parts,
               const std::map<std::string, std::string>& patterns) {
  check_outputs(plan, parts);
  std::set<std::string> listed;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    for (const Port& port : parts[k].inputs) {
      if (!plan.parts[k].makers.contains(port.name) && listed.insert(port.name).second)
        inputs.push_back(port);
    }
  }
  state = find_state(plan, inputs, patterns);
  std::set<std::string> fed_back;
  for (const auto& [input, feedback] : state) {
    fed_back.insert(feedback.output);
    const std::string& taken = std::ranges::find(inputs, input, &Port::name)->type;
    const std::string& made =
        std::ranges::find(parts[feedback.part].outputs, feedback.output, &Port::name)->type;
    if (taken == made) continue;
    throw Error(Code::invalid_argument, fmt::format("the state '{}' is of {}, but '{}' is of {}",
                                                    input, taken, feedback.output, made));
  }

  for (int k = 0; k < std::ssize(parts); ++k) {
    const StoredPlan::Part& part = plan.parts[k];
    std::map<std::pair<int, bool>, std::vector<std::string>> by_source;
    for (const Port& port : parts[k].inputs) {
      const std::string& name = port.name;
      const int maker = part.makers.contains(name) ? part.makers.at(name) : kCaller;
      by_source[{maker, false}].push_back(name);
      if (maker == kCaller && state.contains(name) && state.at(name).part != k) {
        by_source[{state.at(name).part, true}].push_back(name);
      }
    }
    for (const auto& [source, names] : by_source)
      routes.push_back({source.first, k, source.second, names});
    Route& results = routes.emplace_back(Route{k, kCaller});
    std::ranges::set_difference(part.results, fed_back, std::back_inserter(results.names));
  }
}

}  // namespace rondo::dag::detail
