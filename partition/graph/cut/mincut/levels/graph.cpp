#include <rondo/partition/graph/columns/pages.hpp>
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>

namespace rondo::graph::detail::mincut {

Numbers Graph::heaviest() const {
  Numbers most(constraints);
  for (Node row = 0; row < rows(); ++row) {
    for (int i = 0; i < constraints; ++i) most[i] = std::max(most[i], load(row)[i]);
  }
  return most;
}

Numbers Graph::totals() const {
  Numbers sums(constraints);
  for (Node row = 0; row < rows(); ++row) {
    for (int i = 0; i < constraints; ++i) sums[i] += load(row)[i];
  }
  return sums;
}

void Graph::trim() {
  for (std::vector<std::uint32_t>* arcs : {&heads, &weights}) {
    if (arcs->empty()) continue;
    discard_pages(std::as_bytes(std::span(*arcs).subspan(starts.back())));
    arcs->resize(starts.back());
  }
}

std::vector<double> scales_of(const Numbers& totals) {
  std::vector<double> scales;
  for (const std::int64_t total : totals) scales.push_back(total > 0 ? 1.0 / total : 0);
  return scales;
}

}  // namespace rondo::graph::detail::mincut
