#include <rondo/partition/dag/io/source.hpp>
#include <rondo/partition/io/staged_folder.hpp>

#include <algorithm>

namespace rondo::dag {
namespace fs = std::filesystem;

namespace {

bool holds_plan(const fs::path& folder) try {
  detail::read_document(folder / "plan.json", "rondo-plan", [](const nlohmann::json& /*plan*/) {});
  return true;
} catch (const Error&) {
  return false;
}

}  // namespace

std::string detail::lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

Model Model::read(const fs::path& path, const ReadOptions& options) {
  std::ifstream file = detail::open_to_read(path);
  const bool is_json = detail::lower_case(path.extension()) == ".json";
  if (is_json && !(options.dims.empty() && options.shapes.empty() && options.bytes.empty() &&
                   options.inputs.empty() && options.fixed.empty())) {
    throw Error(Code::invalid_argument,
                "--dim, --shape, --bytes, --input and --fix are only for ONNX models");
  }
  std::unique_ptr<detail::Source> source;
  try {
    source = is_json ? detail::read_json(file) : detail::read_onnx(file, path, options);
  } catch (const Error& error) {
    throw Error(error.code(), path.string() + ": " + error.what());
  }
  source->file = fs::absolute(path);
  source->graph.count_live = options.count_live.value_or(!is_json);
  for (const auto& report : options.times) detail::apply_times(source->graph, report);
  return Model(std::move(source));
}

const Graph& Model::graph() const noexcept { return source_->graph; }

std::string Model::write(const Plan& plan, const fs::path& folder, bool force) const {
  check(graph(), plan);
  std::string description;
  const auto objection = [&](const fs::path& target) -> std::string {
    if (!holds_plan(target)) return detail::object_to_anything(target);
    return io::objection_to_replacing(target, force, {source_->file});
  };
  detail::write_folder(folder, objection, [&](const fs::path& draft) {
    source_->write_parts(plan, draft);
    description = json(plan, draft);
    detail::write_text(draft / "plan.json", description);
    detail::write_text(draft / "plan.dot", dot(plan));
  });
  return description;
}

}  // namespace rondo::dag
