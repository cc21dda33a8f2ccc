#pragma once
#include <compare>
#include <cstdint>
#include <string>

namespace rondo::graph {

/// What edges are for.
enum class Role : std::uint8_t {
  message,   ///< The graph itself.
  positive,  ///< Supervision: pairs that belong together. They go to the owner of their source.
  negative,  ///< Supervision: pairs that do not. The same.
};

/// Names one set of edges. In a homogeneous graph, whose one node type is "", all three names are
/// empty. In a heterogeneous graph none is.
struct EdgeType {
  std::string source;
  std::string relation;
  std::string destination;
  Role role = Role::message;

  std::strong_ordering operator<=>(const EdgeType&) const = default;
};

/// Such as "edges", "user,buys,item edges" or "positive user,buys,item edges".
std::string to_string(const EdgeType& type);

}  // namespace rondo::graph
