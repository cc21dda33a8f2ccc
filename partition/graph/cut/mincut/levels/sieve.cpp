#include <rondo/partition/graph/cut/mincut/levels/sieve.hpp>

namespace rondo::graph::detail::mincut {

Task<> sparsify(Context& context, Level& level, std::int64_t most, std::uint64_t seed) {
  if (level.arcs <= most) co_return;
  Graph& graph = level.graph;
  const Sieve sieve{static_cast<double>(most) / static_cast<double>(level.nodes()), seed};
  std::vector<Sieve::End> ends;
  co_await context.step([&] {
    ends.resize(level.ids.size());
    for (Node row = 0; row < graph.rows(); ++row) {
      std::int64_t strength = 0;
      graph.for_arcs(row, [&](Node, Weight weight) { strength += weight; });
      ends[level.index_of(row)] = sieve.end(level.id_of(row), strength);
    }
  });
  co_await level.fill_halo(context, ends);
  co_await context.step([&] {
    graph.weights.resize(graph.heads.size(), 1);
    level.for_all_rows(ends, [&](Node row, const Neighbours<Sieve::End>& heads) {
      Weight* weight = graph.weights.data() + graph.starts[row];
      const Sieve::End own = ends[level.index_of(row)];
      heads.each([&](Sieve::End head, Weight old) { *weight++ = sieve(own, head, old); });
    });
    std::int64_t kept = 0;
    for (Node row = 0; row < graph.rows(); ++row) {
      const std::int64_t start = kept;
      graph.for_arcs(row, [&](Node head, Weight weight) {
        graph.heads[kept] = head;
        graph.weights[kept] = weight;
        kept += weight != 0 ? 1 : 0;
      });
      graph.starts[row] = start;
    }
    graph.starts.back() = kept;
    graph.trim();
  });
  level.arcs = co_await context.sum(graph.starts.back());
}

}  // namespace rondo::graph::detail::mincut
