#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/store/assembly.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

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
    if (manifest.classes.contains(type)) nodes.class_names = manifest.classes.at(type);
    if (!manifest.node_arrays.contains(type)) continue;
    for (const std::string& own : manifest.node_arrays.at(type)) {
      const std::string name = array_name(type, node_array_key(own));
      const std::optional<Array> array = rows(name, book.size(index));
      if (!array) throw misfit(name);
      nodes.arrays[own] = *array;
    }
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
