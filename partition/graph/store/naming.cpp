#include <rondo/partition/graph/store/naming.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

std::string folder_of(const std::string& node_type) {
  std::string folder;
  for (const unsigned char c : node_type) {
    const bool plain = c >= 0x80 || c == '_' || c == '-' || (c >= '0' && c <= '9') ||
                       ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
    folder += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return folder;
}

std::string folder_of(const EdgeType& type) {
  if (type.relation.empty()) return {};
  return fmt::format("{},{},{}", folder_of(type.source), folder_of(type.relation),
                     folder_of(type.destination));
}

std::string array_name(const std::string& node_type, std::string_view array) {
  return std::filesystem::path(folder_of(node_type)) / array;
}

std::string array_name(const EdgeType& type, std::string_view array) {
  const std::string role = type.role == Role::positive   ? "positive_"
                           : type.role == Role::negative ? "negative_"
                                                         : "";
  return std::filesystem::path(folder_of(type)) / (role + std::string(array));
}

std::string part_folder(int part) { return fmt::format("part-{}", part); }

std::string file_name(int part, const std::string& array) {
  return fmt::format("{}/{}.npy", part_folder(part), array);
}

Part assemble_part(const Manifest& manifest, int index,
                   const std::function<std::optional<Array>(const std::string&)>& find,
                   const std::string& place) {
  const auto misfit = [&](const std::string& name) {
    return Error(Code::bad_input, fmt::format("{}/{} is missing, or does not fit the manifest",
                                              place, file_name(index, name)));
  };
  const auto rows = [&](const std::string& name, std::int64_t count) {
    std::optional<Array> array = find(name);
    if (array && array->rows() != count) throw misfit(name);
    return array;
  };
  // An empty shape stands for one dimension of any extent.
  const auto ids = [&](const std::string& name, const Shape& shape) {
    const std::optional<Array> array = find(name);
    if (!array || array->type() != DType() ||
        array->shape() != (shape.empty() ? Shape{array->rows()} : shape)) {
      throw misfit(name);
    }
    return *array;
  };
  const auto labels = [&](const std::string& name) {
    return manifest.columns.contains(name) ? manifest.columns.at(name) : std::vector<std::string>();
  };

  const Summary& summary = manifest.summary;
  Part part{.index = index, .by = summary.by, .timings = summary.timings};
  for (const auto& [type, book] : summary.nodes) {
    NodePart& nodes = part.node_types[type];
    nodes.book = book;
    nodes.names = rows(array_name(type, kNodeNames), book.size(index));
    nodes.features = rows(array_name(type, kNodeFeatures), book.size(index));
    nodes.labels = rows(array_name(type, kNodeLabels), book.size(index));
    nodes.feature_names = labels(array_name(type, kNodeFeatures));
  }
  for (const auto& [type, book] : summary.edges) {
    const std::int64_t count = book.size(index);
    EdgePart& edges = part.edge_types[type];
    edges.book = book;
    edges.index = ids(array_name(type, kEdgeIndex), {2, count});
    edges.features = rows(array_name(type, kEdgeFeatures), count);
    edges.ids = rows(array_name(type, kEdgeIds), count);
    edges.feature_names = labels(array_name(type, kEdgeFeatures));
    if (!find(array_name(type, kCsrIndptr))) continue;
    const RangeBook& near =
        summary.nodes.at(part.by == End::source ? type.source : type.destination);
    edges.csr = {ids(array_name(type, kCsrIndptr), {near.size(index) + 1}),
                 ids(array_name(type, kCsrIndices), {count}),
                 ids(array_name(type, kCsrEdges), {count}), ids(array_name(type, kHaloNodes), {})};
  }
  return part;
}

}  // namespace rondo::graph::detail
