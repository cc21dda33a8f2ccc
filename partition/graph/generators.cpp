#include <rondo/partition/graph/generators.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <bit>
#include <random>

namespace rondo::graph {
namespace {

/// Each run of this many edges has its own generator, so a share can start anywhere.
constexpr std::int64_t kRunEdges = 16384;

using Edge = std::pair<std::uint64_t, std::uint64_t>;

/// Descends the adjacency matrix, one quadrant a bit, with probabilities .57, .19, .19 and .05.
Edge descend(std::mt19937_64& random, int scale) {
  constexpr unsigned kTopLeft = 65536 * 57 / 100;
  constexpr unsigned kTop = 65536 * 76 / 100;
  constexpr unsigned kNotBottomRight = 65536 * 95 / 100;
  std::uint64_t row = 0;
  std::uint64_t column = 0;
  std::uint64_t bits = 0;
  for (int level = 0; level < scale; ++level, bits >>= 16) {
    if (level % 4 == 0) bits = random();
    const auto draw = static_cast<std::uint16_t>(bits);
    const bool bottom = draw >= kTop;
    const bool right = ((draw >= kTopLeft) != bottom) != (draw >= kNotBottomRight);
    row = row * 2 + static_cast<std::uint64_t>(bottom);
    column = column * 2 + static_cast<std::uint64_t>(right);
  }
  return {row, column};
}

/// A permutation of the ids below `count`. Without it, the busiest nodes would all be in the first
/// part.
NodeId scattered(std::uint64_t id, std::uint64_t count) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  const int bits = static_cast<int>(std::bit_width(count - 1));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  do {
    id = (id + 1) * kOdd & mask;
    id ^= id >> (bits + 1) / 2;
    id = id * kOdd & mask;
  } while (id >= count);
  return static_cast<NodeId>(id);
}

double fraction(std::mt19937_64& random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

/// One of the community of `node`, most likely an early one. Each run of 2^14 ids is divided into
/// communities of one size, so that as many nodes are in small ones as in large ones.
std::uint64_t fellow(std::mt19937_64& random, std::uint64_t node, std::uint64_t nodes) {
  const std::uint64_t size = std::uint64_t{64} << (node >> 14) % 9;
  const std::uint64_t first = node / size * size;
  const double place = fraction(random);
  return first + static_cast<std::uint64_t>(place * place * std::min(size, nodes - first));
}

template <class Draw>
EdgeBatch generate(const RangeBook& shares, int share, std::uint64_t nodes, std::uint64_t seed,
                   Draw draw) {
  const std::int64_t begin = shares.begin(share);
  const std::int64_t end = shares.end(share);
  std::vector<NodeId> sources;
  std::vector<NodeId> destinations;
  sources.reserve(end - begin);
  destinations.reserve(end - begin);

  for (std::int64_t run = begin / kRunEdges; run * kRunEdges < end; ++run) {
    std::seed_seq seeds{seed, seed >> 32, static_cast<std::uint64_t>(run)};
    std::mt19937_64 random(seeds);
    for (std::int64_t edge = run * kRunEdges; edge < std::min(end, (run + 1) * kRunEdges); ++edge) {
      const auto [source, destination] = draw(random);
      if (edge < begin) continue;
      sources.push_back(scattered(source, nodes));
      destinations.push_back(scattered(destination, nodes));
    }
  }
  return {.sources = std::move(sources), .destinations = std::move(destinations)};
}

}  // namespace

EdgeBatch rmat(const RmatOptions& options, int share, int shares) {
  if (options.scale < 1 || options.scale > 40) {
    throw Error(Code::invalid_argument,
                fmt::format("an R-MAT graph's scale is from 1 to 40, not {}", options.scale));
  }
  return generate(RangeBook::even(options.edges, shares), share, std::uint64_t{1} << options.scale,
                  options.seed,
                  [&](std::mt19937_64& random) { return descend(random, options.scale); });
}

EdgeBatch communities(const CommunityOptions& options, int share, int shares) {
  const std::uint64_t nodes = options.nodes;
  if (nodes < 1 || nodes > std::uint64_t{1} << 40 ||
      !(options.mixing >= 0 && options.mixing <= 1)) {
    throw Error(Code::invalid_argument,
                fmt::format("communities need 1 to 2^40 nodes and a mixing from 0 to 1, not {} "
                            "and {}",
                            options.nodes, options.mixing));
  }
  return generate(RangeBook::even(options.edges, shares), share, nodes, options.seed,
                  [&](std::mt19937_64& random) {
                    const std::uint64_t here = random() % nodes;
                    const std::uint64_t there =
                        fraction(random) < options.mixing ? random() % nodes : here;
                    return Edge{fellow(random, here, nodes), fellow(random, there, nodes)};
                  });
}

}  // namespace rondo::graph
