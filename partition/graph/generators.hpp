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

/// A random graph with planted communities, of 64 to 16,384 nodes each, and with skewed degrees.
/// Ids say nothing of who belongs together.
struct CommunityOptions {
  /// From 1 to 2^40.
  std::int64_t nodes = 200'000;
  std::int64_t edges = 2'000'000;
  /// The share of the edges whose two ends are drawn apart, wherever they fall.
  double mixing = 0.1;
  std::uint64_t seed = 1;
};

// Each gives share number `share` of `shares`. Laid end to end, the shares are the same edges
// however many there are. The ids are int64, edges may repeat or be loops, and some nodes have no
// edge. An argument that is out of range throws `Code::invalid_argument`.

/// R-MAT (Chakrabarti, Zhan and Faloutsos), with Graph500's probabilities.
EdgeBatch rmat(const RmatOptions& options, int share = 0, int shares = 1);
EdgeBatch communities(const CommunityOptions& options, int share = 0, int shares = 1);

}  // namespace rondo::graph
