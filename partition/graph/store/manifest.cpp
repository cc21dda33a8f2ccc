#include <rondo/partition/graph/store/file.hpp>
#include <rondo/partition/graph/store/manifest.hpp>
#include <rondo/partition/graph/store/npy.hpp>

#include <nlohmann/json.hpp>

namespace rondo::graph::detail {

void write_manifest(const std::filesystem::path& folder, const Manifest& manifest) {
  constexpr int kFormatVersion = 1;
  const nlohmann::ordered_json fields = {
      {"format", "rondo-graph"},
      {"format_version", kFormatVersion},
      {"parts", manifest.nodes.parts()},
      {"num_nodes", manifest.nodes.total()},
      {"num_edges", manifest.edges.total()},
      {"by", manifest.by == End::source ? "src" : "dst"},
      {"name_dtype", numpy_name(manifest.name_type)},
      {"node_bounds", manifest.nodes.bounds()},
      {"edge_bounds", manifest.edges.bounds()},
  };
  const std::string text = fields.dump(2) + '\n';
  File file = File::create(folder / "manifest.json");
  file.write(0, std::as_bytes(std::span(text)));
  file.sync();
}

}  // namespace rondo::graph::detail
