#include <rondo/partition/dag/engine/files.hpp>
#include <rondo/partition/dag/pipeline/stored_plan.hpp>
#include <rondo/runtime/base/hash.hpp>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rondo::dag::detail {
namespace {

StoredPlan::Part read_part(const nlohmann::json& json, int index,
                           const std::filesystem::path& folder) {
  if (json.at("file").is_null()) {
    throw std::runtime_error("it was made from a JSON graph, so it has no parts to run");
  }
  const auto in_folder = [&](const std::filesystem::path& file) {
    if (file != file.filename()) throw std::runtime_error(file.string() + " is in another folder");
    return folder / file;
  };
  StoredPlan::Part part{.file = in_folder(json.at("file").get<std::string>()),
                        .device = json.at("device"),
                        .operations = json.at("operations")};
  for (const auto& [name, checksum] : json.value("xxh3", std::map<std::string, std::string>())) {
    part.checksums[in_folder(name)] = checksum;
  }
  if (const nlohmann::json& limit = json.at("memory_limit"); !limit.is_null()) {
    const auto bytes = [&](const char* key) { return json.at(key).get<std::uint64_t>(); };
    const std::uint64_t spare =
        bytes("memory_limit") - std::min(bytes("memory_limit"), bytes("memory"));
    part.spare_batches =
        spare / std::max<std::uint64_t>(bytes("input_bytes") + bytes("output_bytes"), 1);
  }
  for (const nlohmann::json& input : json.at("inputs")) {
    const std::string name = input.at("name");
    if (input.value("shape_only", false)) part.shape_only.insert(name);
    if (input.at("from").is_null()) continue;
    const int maker = part.makers[name] = input.at("from");
    if (maker < 0 || maker >= index) throw std::runtime_error(name + " comes from no earlier part");
  }
  for (const nlohmann::json& output : json.at("outputs")) {
    if (output.at("is_result")) part.results.insert(output.at("name").get<std::string>());
  }
  return part;
}

}  // namespace

void StoredPlan::Part::check_files() const {
  for (const auto& [path, checksum] : checksums) {
    if (checksum_of(path) == checksum) continue;
    throw Error(Code::bad_input,
                path.filename().string() +
                    " does not match its xxh3 in plan.json; it is damaged, or from another split");
  }
}

StoredPlan StoredPlan::read(const std::filesystem::path& folder) {
  if (std::error_code ignored; std::filesystem::is_regular_file(folder, ignored)) {
    throw Error(Code::bad_input,
                folder.string() + " is a file; give the folder that rondo split makes of a model");
  }
  StoredPlan plan;
  read_document(folder / "plan.json", "rondo-plan", [&](const nlohmann::json& json) {
    for (const nlohmann::json& part : json.at("parts")) {
      plan.parts.push_back(read_part(part, static_cast<int>(plan.parts.size()), folder));
    }
    if (plan.parts.empty()) throw std::runtime_error("it has no parts");
    plan.fixed_inputs = json.value("fixed_inputs", plan.fixed_inputs);
    plan.unused_inputs = json.value("unused_inputs", plan.unused_inputs);
    plan.fingerprint = rondo::detail::stable_hash(json.dump());
  });
  return plan;
}

std::vector<int> StoredPlan::places(int ranks) const {
  const bool has_all_devices = std::ranges::all_of(
      parts, [&](const Part& part) { return part.device >= 0 && part.device < ranks; });
  std::vector<int> places;
  for (const Part& part : parts) {
    places.push_back(has_all_devices ? part.device
                                     : static_cast<int>(places.size() * ranks / parts.size()));
  }
  return places;
}

}  // namespace rondo::dag::detail
