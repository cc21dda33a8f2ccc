#include <rondo/partition/dag/io/onnx/missing_sizes.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace rondo::dag::detail {

void MissingSizes::guess(Fact& fact, const Fact* first_input) {
  if (first_input != nullptr && !is_ranked(fact.type)) complete(fact.type, first_input->type);
  complete(fact.type, tensor_type(onnx::TensorProto::FLOAT, {}));
  for_each_dimension(fact.type, [](Dimension& dim) {
    if (!dim.has_dim_value() || dim.dim_value() < 0) dim.set_dim_value(1);
  });
  if (!fact.size()) fact.bytes = 1;
  fact.is_guess = true;
}

void MissingSizes::add(const std::string& name, const std::string& reason,
                       const std::string& option) {
  entries_.push_back({name, reason, option});
}

void MissingSizes::keep(std::size_t count) { entries_.resize(count); }

void MissingSizes::throw_if_any(const std::string& remedy) const {
  if (entries_.empty()) return;
  std::vector<std::string> lines;
  std::set<std::string> options;
  for (const auto& [name, reason, option] : entries_) {
    if (!options.insert(option).second) continue;
    lines.push_back(
        fmt::format("the size of '{}' is not known, as {}; give it with {}", name, reason, option));
  }
  if (lines.size() > 1)
    lines.insert(lines.begin(), fmt::format("{} sizes are missing", lines.size()));
  if (!remedy.empty()) lines.push_back(remedy);
  throw Error(Code::unknown_size, fmt::format("{}", fmt::join(lines, "\n  ")));
}

}  // namespace rondo::dag::detail
