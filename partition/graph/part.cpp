#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/part.hpp>
#include <rondo/partition/graph/subgraph.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph {

std::string to_string(const EdgeType& type) {
  const char* role = type.role == Role::positive   ? "positive "
                     : type.role == Role::negative ? "negative "
                                                   : "";
  if (type == EdgeType{.role = type.role}) return fmt::format("{}edges", role);
  return fmt::format("{}{},{},{} edges", role, type.source, type.relation, type.destination);
}

namespace {

template <class Nodes>
const Nodes& find_nodes(const std::map<std::string, Nodes>& types, std::string_view type) {
  if (const auto found = types.find(std::string(type)); found != types.end()) return found->second;
  std::string known;
  for (const auto& [name, nodes] : types) known += fmt::format(" \"{}\"", name);
  throw Error(Code::invalid_argument,
              fmt::format("the graph has no node type \"{}\"; it has{}", type, known));
}

template <class Edges>
const Edges& find_edges(const std::map<EdgeType, Edges>& types, const EdgeType& type) {
  if (const auto found = types.find(type); found != types.end()) return found->second;
  std::string known;
  for (const auto& [other, edges] : types) known += "\n  " + to_string(other);
  throw Error(Code::invalid_argument,
              fmt::format("the graph has no set called \"{}\"; it has{}", to_string(type), known));
}

}  // namespace

const SampledNodes& Subgraph::nodes(std::string_view type) const {
  return find_nodes(node_types, type);
}

const SampledEdges& Subgraph::edges(const EdgeType& type) const {
  return find_edges(edge_types, type);
}

const NodePart& Part::nodes(std::string_view type) const { return find_nodes(node_types, type); }

const EdgePart& Part::edges(const EdgeType& type) const { return find_edges(edge_types, type); }

const EdgePart& Part::edges(Role role) const { return edges(EdgeType{.role = role}); }

std::string Part::name(NodeId node, std::string_view type) const {
  const NodePart& own = nodes(type);
  if (const int owner = own.book.owner(node); owner != index) {
    throw Error(Code::invalid_argument,
                fmt::format("node {} is in part {}, not in part {}", node, owner, index));
  }
  return own.names ? detail::name_at(*own.names, node - own.book.begin(index))
                   : std::to_string(node);
}

}  // namespace rondo::graph
