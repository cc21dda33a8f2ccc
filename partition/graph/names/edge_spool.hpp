#pragma once
#include <rondo/partition/graph/route/edge_source.hpp>
#include <rondo/partition/graph/store/spool.hpp>

#include <array>
#include <limits>

namespace rondo::graph::detail {

/// Pairs of integers, kept on disk in the order in which they were added. Calls may block.
class EdgeSpool final : public EdgeSource {
 public:
  explicit EdgeSpool(std::filesystem::path scratch);

  void add(std::int64_t source, std::int64_t destination) {
    open_[0][open_edges_] = source;
    open_[1][open_edges_] = destination;
    if (++open_edges_ == kBlockEdges) close_block();
  }
  /// Ends the current block. Only closed blocks are counted and can be read.
  void close_block();

  std::int64_t edges() const noexcept { return edges_; }
  /// The least and the greatest integer at either end. With no edges, `lowest() > highest()`.
  std::int64_t lowest() const noexcept { return lowest_; }
  std::int64_t highest() const noexcept { return highest_; }

  std::size_t blocks() const override { return blocks_.size(); }
  std::span<const NodeId> read(std::size_t block, End end, std::vector<NodeId>& buffer) override;

 private:
  struct Column {
    Spool::Extent extent;
    bool narrow = false;  // Held in 32 bits each, which halves the traffic for most graphs.
  };
  Column put(std::span<const std::int64_t> values);

  Spool spool_;
  std::vector<std::array<Column, 2>> blocks_;
  std::array<std::vector<std::int64_t>, 2> open_;
  std::size_t open_edges_ = 0;
  std::vector<std::uint32_t> narrow_;
  std::int64_t edges_ = 0;
  std::int64_t lowest_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest_ = std::numeric_limits<std::int64_t>::min();
};

}  // namespace rondo::graph::detail
