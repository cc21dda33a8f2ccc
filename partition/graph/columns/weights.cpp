#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/partition/graph/columns/weights.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace rondo::graph::detail {

std::optional<std::size_t> WeightChoice::among(const EdgeType& type, const RowFormat& format,
                                               const std::vector<std::string>& labels) {
  if (wanted_.empty()) return std::nullopt;
  const auto count = static_cast<std::int64_t>(format.bytes() / format.type.bytes);
  known_ += fmt::format("; the {} have {} feature{}{}{}", to_string(type), count,
                        count == 1 ? "" : "s", labels.empty() ? "" : ": ", fmt::join(labels, ", "));
  auto label = std::ranges::find(labels, wanted_);
  if (label == labels.end()) label = std::ranges::find(labels, folded(wanted_), folded);
  const std::int64_t number =
      label != labels.end() && !label->empty() ? label - labels.begin() + 1 : to_count(wanted_);
  if (number < 1 || number > count) return std::nullopt;
  found_ = true;
  return number - 1;
}

std::optional<std::string> WeightChoice::fault() const {
  if (found_ || wanted_.empty()) return std::nullopt;
  return fmt::format("no edges have the feature {} to be weighed by{}", excerpt(wanted_), known_);
}

}  // namespace rondo::graph::detail
