#include <rondo/partition/graph/names/edge_spool.hpp>

#include <algorithm>

namespace rondo::graph::detail {

EdgeSpool::EdgeSpool(std::filesystem::path scratch) : spool_(std::move(scratch)) {
  for (auto& column : open_) column.resize(kBlockEdges);
}

void EdgeSpool::close_block() {
  if (open_edges_ == 0) return;
  const Column sources = put(std::span(open_[0]).first(open_edges_));
  const Column destinations = put(std::span(open_[1]).first(open_edges_));
  blocks_.push_back({sources, destinations});
  edges_ += static_cast<std::int64_t>(std::exchange(open_edges_, 0));
}

EdgeSpool::Column EdgeSpool::put(std::span<const std::int64_t> values) {
  std::int64_t lowest = values.front();
  std::int64_t highest = lowest;
  narrow_.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    lowest = std::min(lowest, values[i]);
    highest = std::max(highest, values[i]);
    narrow_[i] = static_cast<std::uint32_t>(values[i]);
  }
  lowest_ = std::min(lowest_, lowest);
  highest_ = std::max(highest_, highest);
  const bool narrow = lowest >= 0 && highest <= std::numeric_limits<std::uint32_t>::max();
  return {narrow ? spool_.put(narrow_) : spool_.put(values), narrow};
}

std::span<const NodeId> EdgeSpool::read(std::size_t block, End end, std::vector<NodeId>& buffer) {
  const Column& column = blocks_[block][static_cast<std::size_t>(end)];
  if (column.narrow) {
    spool_.get(column.extent, narrow_);
    buffer.assign(narrow_.begin(), narrow_.end());
  } else {
    spool_.get(column.extent, buffer);
  }
  return buffer;
}

}  // namespace rondo::graph::detail
