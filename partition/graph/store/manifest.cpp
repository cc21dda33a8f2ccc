#include <rondo/partition/graph/columns/file.hpp>
#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/store/manifest.hpp>
#include <rondo/partition/io/json.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rondo::graph::detail {
namespace {

using nlohmann::json;

constexpr const char* kFormat = "rondo-graph";
constexpr int kFormatVersion = 1;
constexpr std::array<const char*, 3> kRoles = {"message", "positive", "negative"};

void demand(bool condition, const std::string& otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

json parse_manifest(const std::filesystem::path& folder) {
  const File file = File::open(folder / kManifestFile);
  const std::uint64_t size = file.size();
  io::check_json_size(size);
  return io::parse_json(file.head(size));
}

Manifest manifest_in(const json& fields) {
  demand(fields.at("format") == kFormat, "it is not rondo's");
  const json& version = fields.at("format_version");
  demand(version.is_number_unsigned() && version <= kFormatVersion,
         fmt::format("it is of format version {}, and this rondo reads only up to {}",
                     version.dump().substr(0, 20), kFormatVersion));
  const auto book_of = [&](const json& type) {
    RangeBook book(type.at("bounds").get<std::vector<std::int64_t>>());
    demand(fields.at("parts") == book.parts(), "a book has another number of parts");
    return book;
  };

  Manifest manifest;
  Summary& summary = manifest.summary;
  demand(fields.at("by") == "src" || fields.at("by") == "dst", "\"by\" is neither src nor dst");
  summary.by = fields.at("by") == "src" ? End::source : End::destination;
  for (const json& type : fields.at("node_types")) {
    summary.nodes[type.at("name")] = book_of(type);
    if (type.contains("arrays")) type["arrays"].get_to(manifest.node_arrays[type.at("name")]);
    if (type.contains("classes")) type["classes"].get_to(manifest.classes[type.at("name")]);
  }
  demand(!summary.nodes.empty(), "it has no node type");
  for (const json& type : fields.at("edge_types")) {
    const auto role = std::find(kRoles.begin(), kRoles.end(), type.at("role").get<std::string>());
    const EdgeType key{type.at("source"), type.at("relation"), type.at("destination"),
                       static_cast<Role>(role - kRoles.begin())};
    demand(role != kRoles.end() && summary.nodes.contains(key.source) &&
               summary.nodes.contains(key.destination),
           "an edge type has an unknown role or node type");
    summary.edges[key] = book_of(type);
  }
  for (const auto& array : fields.at("columns").items()) {
    for (const json& label : array.value()) manifest.columns[array.key()].push_back(label);
  }
  for (const auto& file : fields.at("files").items()) {
    demand(file.key().find("..") == std::string::npos, "a file lies outside the folder");
    manifest.files[file.key()] = {file.value().at("bytes"),
                                  std::stoull(file.value().at("xxh3").get<std::string>(), {}, 16)};
  }
  return manifest;
}

}  // namespace

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  const Summary& summary = manifest.summary;
  json fields;
  fields["format"] = kFormat;
  fields["format_version"] = kFormatVersion;
  fields["parts"] = summary.parts();
  fields["by"] = summary.by == End::source ? "src" : "dst";
  fields["edge_types"] = json::array();
  fields["columns"] = json::object();

  std::int64_t nodes = 0;
  for (const auto& [name, book] : summary.nodes) {
    fields["node_types"].push_back(
        {{"name", name}, {"folder", folder_of(name)}, {"bounds", book.bounds()}});
    if (manifest.node_arrays.contains(name)) {
      fields["node_types"].back()["arrays"] = manifest.node_arrays.at(name);
    }
    if (manifest.classes.contains(name)) {
      fields["node_types"].back()["classes"] = manifest.classes.at(name);
    }
    if (name.empty()) fields["node_bounds"] = book.bounds();
    nodes += book.total();
  }
  std::int64_t edges = 0;
  for (const auto& [type, book] : summary.edges) {
    fields["edge_types"].push_back({{"source", type.source},
                                    {"relation", type.relation},
                                    {"destination", type.destination},
                                    {"role", kRoles[static_cast<int>(type.role)]},
                                    {"folder", folder_of(type)},
                                    {"bounds", book.bounds()}});
    if (type == EdgeType()) fields["edge_bounds"] = book.bounds();
    if (type.role == Role::message) edges += book.total();
  }
  fields["num_nodes"] = nodes;
  fields["num_edges"] = edges;
  for (const auto& [array, labels] : manifest.columns) {
    for (const std::string& label : labels) fields["columns"][array].push_back(label);
  }
  for (const auto& [path, file] : manifest.files) {
    fields["files"][path] = {{"bytes", file.bytes},
                             {"xxh3", fmt::format("{:016x}", file.checksum)}};
  }

  const std::string text = fields.dump(2, ' ', false, json::error_handler_t::replace) + '\n';
  File file = File::create(folder / kManifestFile);
  file.write(0, std::as_bytes(std::span(text)));
  file.sync();
}

Manifest read_manifest(const std::filesystem::path& folder) {
  if (std::error_code ignored; !exists(folder / kManifestFile, ignored)) {
    throw Error(Code::bad_input, fmt::format("{} is not a partitioned graph: there is no {}",
                                             folder.string(), (folder / kManifestFile).string()));
  }
  try {
    return manifest_in(parse_manifest(folder));
  } catch (const std::exception& failure) {
    throw Error(Code::bad_input, fmt::format("cannot use {}: {}", (folder / kManifestFile).string(),
                                             failure.what()));
  }
}

bool is_store(const std::filesystem::path& folder) try {
  return parse_manifest(folder).at("format") == kFormat;
} catch (const std::exception&) {
  return false;
}

}  // namespace rondo::graph::detail
