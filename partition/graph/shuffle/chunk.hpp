#pragma once
#include <rondo/partition/graph/columns/format.hpp>

#include <functional>

namespace rondo::graph::detail {

/// What an owner actor takes: rows on their way to a part, or names to enrol or to number.
struct Chunk {
  std::int64_t part = 0;
  /// Where in that part the rows belong.
  std::int64_t row = 0;
  ByteVector bytes;
  /// Which table they are of, where several travel together.
  std::size_t table = 0;
};

/// What a rank does with a chunk, and its answer. It may block.
using ChunkHandler = std::function<ByteVector(Chunk&)>;

}  // namespace rondo::graph::detail
