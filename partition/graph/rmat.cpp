#include <rondo/partition/graph/rmat.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <random>

namespace rondo::graph {
namespace {

/// Each run of this many edges has its own generator, so a share can start anywhere.
constexpr std::int64_t kRunEdges = 16384;

/// Descends the adjacency matrix, one quadrant a bit, with probabilities .57, .19, .19 and .05.
std::pair<std::uint64_t, std::uint64_t> draw_edge(std::mt19937_64& random, int scale) {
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

/// A permutation of the ids. Without it, the busiest nodes would all be in the first part.
NodeId scattered(std::uint64_t id, int scale) {
  constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  const std::uint64_t mask = (std::uint64_t{1} << scale) - 1;
  id = (id + 1) * kOdd & mask;
  id ^= id >> (scale + 1) / 2;
  return static_cast<NodeId>(id * kOdd & mask);
}

}  // namespace

EdgeBatch rmat(const RmatOptions& options, int share, int shares) {
  if (options.scale < 1 || options.scale > 40) {
    throw Error(Code::invalid_argument,
                fmt::format("an R-MAT graph's scale is from 1 to 40, not {}", options.scale));
  }
  const RangeBook book = RangeBook::even(options.edges, shares);
  const std::int64_t begin = book.begin(share);
  const std::int64_t end = book.end(share);
  std::vector<NodeId> sources;
  std::vector<NodeId> destinations;
  sources.reserve(end - begin);
  destinations.reserve(end - begin);

  for (std::int64_t run = begin / kRunEdges; run * kRunEdges < end; ++run) {
    std::seed_seq seeds{options.seed, options.seed >> 32, static_cast<std::uint64_t>(run)};
    std::mt19937_64 random(seeds);
    for (std::int64_t edge = run * kRunEdges; edge < std::min(end, (run + 1) * kRunEdges); ++edge) {
      const auto [source, destination] = draw_edge(random, options.scale);
      if (edge < begin) continue;
      sources.push_back(scattered(source, options.scale));
      destinations.push_back(scattered(destination, options.scale));
    }
  }
  return {.sources = std::move(sources), .destinations = std::move(destinations)};
}

}  // namespace rondo::graph
