#include <rondo/partition/graph/columns/ids.hpp>
#include <rondo/partition/graph/columns/naming.hpp>
#include <rondo/partition/graph/cut/advice.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

/// About how many of `ids` are not in that part, from a few runs of them.
std::int64_t estimate_outside(std::span<const NodeId> ids, const RangeBook& book, int part) {
  constexpr std::size_t kRuns = 32;
  constexpr std::size_t kRunLength = 512;
  double outside = 0;
  for (std::size_t run = 0; run < kRuns; ++run) {
    const std::size_t first = ids.size() * run / kRuns;
    const std::size_t length = ids.size() * (run + 1) / kRuns - first;
    const auto some = ids.subspan(first, std::min(length, kRunLength));
    if (some.empty()) continue;
    const std::int64_t inside = count_inside(some, book.begin(part), book.end(part));
    outside += static_cast<double>(std::ssize(some) - inside) * length / some.size();
  }
  return static_cast<std::int64_t>(outside);
}

}  // namespace

Task<> note_large_cut(Context& context, const Outputs& outputs, const Summary& summary) {
  // In a smaller graph, the cut costs nothing worth a word.
  constexpr std::int64_t kFewestEdges = 1000;
  const RangeBook hosts = RangeBook::even(summary.parts(), context.size());
  const bool by_source = summary.by == End::source;
  std::int64_t edges = 0;
  std::int64_t own = 0;
  for (const auto& set : summary.edges) {
    const EdgeType& type = set.first;
    if (type.role != Role::message) continue;
    edges += set.second.total();
    const RangeBook& far = summary.nodes.at(by_source ? type.destination : type.source);
    co_await context.step([&] {
      for (auto part = static_cast<int>(hosts.begin(context.rank()));
           part < hosts.end(context.rank()); ++part) {
        const Array index = *outputs.find(part, array_name(type, kEdgeIndex));
        own += estimate_outside(index[by_source ? 1 : 0].values<NodeId>(), far, part);
      }
    });
  }
  const std::int64_t cut = co_await context.sum(own);
  if (edges < kFewestEdges || 2 * cut <= edges) co_return;
  context.progress.say(fmt::format(
      "ranges of ids cut about {:.0f}% of the edges; --method mincut keeps neighbours together",
      100.0 * cut / edges));
}

}  // namespace rondo::graph::detail
