#pragma once
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/partition/graph/part.hpp>

namespace rondo::graph::detail {

/// The arrays that have a row for each node or edge, of a part or of a sample, in a fixed order.
template <class Holder>
auto row_arrays(Holder& holder) {
  std::vector<decltype(&*holder.features)> arrays;
  if (holder.features) arrays.push_back(&*holder.features);
  if constexpr (requires { holder.labels; }) {
    if (holder.labels) arrays.push_back(&*holder.labels);
    if (holder.names) arrays.push_back(&*holder.names);
    for (auto& named : holder.arrays) arrays.push_back(&named.second);
  } else if (holder.ids) {
    arrays.push_back(&*holder.ids);
  }
  return arrays;
}

/// The arrays of one type of nodes or edges, over all parts.
struct RowSet {
  RangeBook book;
  std::vector<RowFormat> formats;
  /// Of all arrays together.
  std::size_t row_bytes = 0;
  /// For each of this rank's parts.
  std::map<int, std::vector<Array>> held;
};

/// A type of message edges, with the numbers of its ends' sets and of its own.
struct Relation {
  EdgeType type;
  std::size_t source;
  std::size_t destination;
  std::size_t set;
};

/// A rank's parts, with their types numbered alike on all ranks. It never changes.
class Catalog {
 public:
  /// Throws `Code::invalid_argument` if they cannot be sampled, or are not of one graph.
  Catalog(std::vector<Part> parts, bool with_names);

  const std::vector<Part>& parts() const noexcept { return parts_; }
  /// Null if another rank has it.
  const Part* find(int part) const noexcept;

  /// Those of the node types come first, in order.
  const std::vector<RowSet>& sets() const noexcept { return sets_; }
  std::size_t node_types() const noexcept { return parts_[0].node_types.size(); }
  /// Throws as `Part::nodes` does.
  std::size_t set_of(const std::string& node_type) const;
  const std::vector<Relation>& relations() const noexcept { return relations_; }

  /// Lines that are the same for all parts of one graph.
  const std::string& description() const noexcept { return description_; }
  bool has_names() const noexcept { return with_names_; }

 private:
  /// With only the arrays that are served.
  NodePart served(NodePart nodes) const;
  std::string describe(const Part& part) const;

  bool with_names_;
  std::string description_;
  std::vector<Part> parts_;
  std::vector<RowSet> sets_;
  std::vector<Relation> relations_;
};

}  // namespace rondo::graph::detail
