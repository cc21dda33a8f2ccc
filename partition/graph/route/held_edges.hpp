#pragma once
#include <rondo/partition/graph/input.hpp>
#include <rondo/partition/graph/route/edge_source.hpp>

namespace rondo::graph::detail {

/// Edges that the caller handed over in memory.
class HeldEdges final : public EdgeSource {
 public:
  explicit HeldEdges(Edges edges) : edges_(std::move(edges)) {}

  /// Throws `Code::bad_input`, naming `rank`, unless every edge has two ends that are nodes.
  void check(int rank) const;
  std::int64_t num_nodes() const noexcept { return edges_.num_nodes; }

  std::size_t blocks() const override;
  std::span<const NodeId> read(std::size_t block, End end, std::vector<NodeId>& buffer) override;

 private:
  Edges edges_;
};

}  // namespace rondo::graph::detail
