#include <rondo/partition/graph/names/numbering.hpp>

#include <algorithm>
#include <cstring>

namespace rondo::graph::detail {
namespace {

struct Extremes {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  std::int64_t edges = 0;
};

/// Whether a bitmap fits the cache, and costs less to pass round than the edges do.
bool bitmap_pays(std::uint64_t span, std::int64_t edges, std::size_t cache_bytes) {
  constexpr std::uint64_t kMostIds = std::uint64_t{1} << 31;
  return span < kMostIds && span / 8 * 3 < cache_bytes && std::cmp_less(span / 128, edges);
}

}  // namespace

Task<NumberedGraph> number_nodes(Team& team, std::shared_ptr<NamedEdges> edges,
                                 const std::filesystem::path& scratch) {
  const NameKind kind = edges->kind;
  if (kind == NameKind::text) {
    std::shared_ptr<NameBatches<std::string>> texts(edges, &edges->texts);
    co_return co_await number_by_directory(team, std::move(texts), kind);
  }

  std::shared_ptr<EdgeSpool> integers(edges, &edges->integers);
  const Extremes mine{integers->lowest(), integers->highest(), integers->edges()};
  const std::vector<Extremes> everyones = co_await team.gather(mine);
  Extremes all{mine.lowest, mine.highest, 0};
  for (const Extremes& theirs : everyones) {
    all = {std::min(all.lowest, theirs.lowest), std::max(all.highest, theirs.highest),
           all.edges + theirs.edges};
  }
  const std::uint64_t span =
      static_cast<std::uint64_t>(all.highest) - static_cast<std::uint64_t>(all.lowest);
  const std::size_t cache_bytes = team.options().name_cache_bytes;
  if (kind == NameKind::integer && bitmap_pays(span, all.edges, cache_bytes)) {
    co_return co_await number_by_bitmap(team, std::move(integers), all.lowest, span);
  }

  auto keys = std::make_shared<NameBatches<std::uint64_t>>(scratch, cache_bytes);
  std::vector<NodeId> sources;
  std::vector<NodeId> destinations;
  co_await team.work_through(integers->blocks(), [&](std::size_t block) {
    integers->read(block, End::source, sources);
    integers->read(block, End::destination, destinations);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      keys->add(flip_to_sort(sources[i], kind), flip_to_sort(destinations[i], kind));
    }
  });
  co_await team.work([&] {
    keys->close();
    integers.reset();
    edges.reset();
  });
  co_return co_await number_by_directory(team, std::move(keys), kind);
}

NumberedGraph keep_numbers(const Team& team, std::shared_ptr<EdgeSource> edges,
                           std::int64_t num_nodes) {
  const RangeBook shares = RangeBook::even(num_nodes, team.size());
  const auto encode = [](NodeId id, std::span<std::byte> bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += sizeof id, ++id) {
      std::memcpy(&bytes[at], &id, sizeof id);
    }
  };
  return {num_nodes,
          std::move(edges),
          {.begin = shares.begin(team.rank()), .end = shares.end(team.rank()), .encode = encode}};
}

}  // namespace rondo::graph::detail
