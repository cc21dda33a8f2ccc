#pragma once
#include <rondo/partition/graph/input.hpp>

namespace rondo::graph {

/// A random graph with a few nodes of very high degree, as social and web graphs have.
struct RmatOptions {
  /// There are 2^scale nodes. From 1 to 40.
  int scale = 18;
  std::int64_t edges = 4'000'000;
  std::uint64_t seed = 1;
};

/// Share number `share` of `shares` of an R-MAT graph (Chakrabarti, Zhan and Faloutsos), with
/// Graph500's probabilities. Laid end to end, the shares are the same edges however many there
/// are. The ids are int64, and some nodes have no edge. Throws `Code::invalid_argument` if an
/// argument is out of range.
EdgeBatch rmat(const RmatOptions& options, int share = 0, int shares = 1);

}  // namespace rondo::graph
