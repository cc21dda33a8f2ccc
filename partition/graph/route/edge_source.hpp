#pragma once
#include <rondo/partition/graph/book.hpp>
#include <rondo/partition/graph/options.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace rondo::graph::detail {

/// About how many edges are handled at once: few enough to stay in the cache between steps.
inline constexpr std::size_t kBlockEdges = 16384;

/// One rank's edges in input order, as blocks that can be read once for each pass.
class EdgeSource {
 public:
  virtual ~EdgeSource() = default;
  virtual std::size_t blocks() const = 0;
  /// One end of each edge of a block. The result may lie in `buffer`. The call may block.
  virtual std::span<const NodeId> read(std::size_t block, End end, std::vector<NodeId>& buffer) = 0;
};

}  // namespace rondo::graph::detail
