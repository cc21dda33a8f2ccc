#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

std::vector<Keys*> RawGraph::keys_of(const std::string& type) {
  std::vector<Keys*> keys;
  for (NodeTable& table : nodes.at(type).tables) {
    if (table.keys.ids) keys.push_back(&table.keys);
  }
  for (auto& [edge_type, set] : edges) {
    if (edge_type.source == type) keys.push_back(&set.ends[0]);
    if (edge_type.destination == type) keys.push_back(&set.ends[1]);
  }
  return keys;
}

EdgeSet& RawGraph::add_edges(const EdgeType& type) {
  if (edges.contains(type)) {
    throw Error(Code::invalid_argument, fmt::format("the {} are given twice", to_string(type)));
  }
  nodes[type.source];
  nodes[type.destination];
  return edges[type];
}

void RawGraph::add_rows(const std::string& type, NodeTable rows) {
  std::vector<NodeTable>& tables = nodes[type].tables;
  for (const NodeTable& other : tables) {
    for (const auto& [name, column] : rows.arrays) {
      if (!other.arrays.contains(name)) continue;
      throw Error(Code::invalid_argument,
                  fmt::format("{} is given in two ways: as {}, and as {}", array_name(type, name),
                              other.what, rows.what));
    }
  }
  tables.push_back(std::move(rows));
}

}  // namespace rondo::graph::detail
