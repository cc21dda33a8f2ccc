#pragma once
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/partition/graph/edge_type.hpp>

#include <optional>

namespace rondo::graph::detail {

/// Finds, in each type of edges, the feature that a user has named as their weight.
class WeightChoice {
 public:
  /// A label, a number from 1, or nothing.
  explicit WeightChoice(std::string_view wanted) : wanted_(wanted) {}

  /// Its place in a row of that type's features, if they have it.
  std::optional<std::size_t> among(const EdgeType& type, const RowFormat& format,
                                   const std::vector<std::string>& labels);
  /// What to say if one was named, and no type had it.
  std::optional<std::string> fault() const;

 private:
  std::string wanted_;
  std::string known_;
  bool found_ = false;
};

}  // namespace rondo::graph::detail
