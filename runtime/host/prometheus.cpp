#include <rondo/runtime/error.hpp>
#include <rondo/runtime/metrics.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace rondo {
namespace {

const std::string& checked_name(const std::string& name) {
  const auto is_plain = [](unsigned char letter) {
    return letter == '_' || (letter < 128 && std::isalnum(letter) != 0);
  };
  if (!name.empty() && std::ranges::all_of(name, is_plain) && std::isdigit(name[0]) == 0) {
    return name;
  }
  throw Error(Code::invalid_argument, fmt::format("'{}' cannot name a metric or a label", name));
}

std::string escaped(const std::string& text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '\\' || letter == '"' || letter == '\n') safe += '\\';
    safe += letter == '\n' ? 'n' : letter;
  }
  return safe;
}

}  // namespace

std::string to_prometheus(std::vector<Metric> metrics) {
  std::ranges::stable_sort(metrics, {}, &Metric::name);
  std::string text;
  std::string_view family;
  for (const auto& [name, labels, value] : metrics) {
    if (std::exchange(family, checked_name(name)) != name) {
      text += fmt::format("# TYPE {} {}\n", name, name.ends_with("_total") ? "counter" : "gauge");
    }
    std::vector<std::string> pairs;
    for (const auto& [label, word] : labels) {
      pairs.push_back(fmt::format("{}=\"{}\"", checked_name(label), escaped(word)));
    }
    const std::string number = std::isnan(value)   ? "NaN"
                               : std::isinf(value) ? (value > 0 ? "+Inf" : "-Inf")
                                                   : fmt::format("{}", value);
    text += fmt::format("{}{{{}}} {}\n", name, fmt::join(pairs, ","), number);
  }
  return text;
}

}  // namespace rondo
