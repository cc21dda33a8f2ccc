#include <rondo/partition/graph/ids/names.hpp>
#include <rondo/partition/graph/part.hpp>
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

const NodePart& Part::nodes(std::string_view type) const {
  if (const auto found = node_types.find(std::string(type)); found != node_types.end()) {
    return found->second;
  }
  std::string known;
  for (const auto& [name, part] : node_types) known += fmt::format(" \"{}\"", name);
  throw Error(Code::invalid_argument,
              fmt::format("the graph has no node type \"{}\"; it has{}", type, known));
}

const EdgePart& Part::edges(const EdgeType& type) const {
  if (const auto found = edge_types.find(type); found != edge_types.end()) return found->second;
  std::string known;
  for (const auto& [other, part] : edge_types) known += "\n  " + to_string(other);
  throw Error(Code::invalid_argument,
              fmt::format("the graph has no set called \"{}\"; it has{}", to_string(type), known));
}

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
