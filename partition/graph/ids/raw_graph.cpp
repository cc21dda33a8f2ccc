#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/ids/raw_graph.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {

const NodeTable* NodeSet::table_with(const std::string& array) const {
  for (const NodeTable& table : tables) {
    if (table.arrays.contains(array)) return &table;
  }
  return nullptr;
}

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
  for (const auto& [name, column] : rows.arrays) {
    if (const NodeTable* const other = nodes[type].table_with(name)) {
      throw Error(Code::invalid_argument,
                  fmt::format("{} is given in two ways: as {}, and as {}", array_name(type, name),
                              other->what, rows.what));
    }
  }
  nodes[type].tables.push_back(std::move(rows));
}

}  // namespace rondo::graph::detail
