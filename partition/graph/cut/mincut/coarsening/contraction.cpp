#include <rondo/partition/graph/cut/mincut/coarsening/contraction.hpp>
#include <rondo/partition/graph/cut/mincut/levels/builder.hpp>

#include <numeric>

namespace rondo::graph::detail::mincut {
namespace {

/// Numbers the labels that are in use from 0, in their order. Gives how many there are, and leaves
/// the number of each node's cluster in `image`, by index.
Task<std::int64_t> number_clusters(Context& context, const Level& level,
                                   const std::vector<Node>& labels, std::vector<Node>& image) {
  std::vector<Node> numbers;
  co_await context.step([&] {
    numbers.resize(level.graph.rows());
    image.resize(level.ids.size());
  });
  const auto tell = [&](std::span<const Node> rows, Outbox<Node>& outbox) {
    for (const Node row : rows) outbox[level.book.owner(labels[row])].push_back(labels[row]);
  };
  co_await stream<Node>(context, by_rows<Node>(level, tell), [&](std::span<const Node> used) {
    for (const Node label : used) numbers[level.row_of(label)] = 1;
  });
  const RangeBook runs = co_await context.book_of(std::ranges::count(numbers, 1U));
  std::exclusive_scan(numbers.begin(), numbers.end(), numbers.begin(),
                      static_cast<Node>(runs.begin(context.rank())));
  co_await fetch<Node>(context, level.book, numbers, labels, level.own(image));
  co_await level.fill_halo(context, image);
  co_return runs.total();
}

}  // namespace

Task<Level> contract(Context& context, const Level& fine, std::vector<Node>& clusters) {
  std::vector<Node> image;
  ArcHistogram histogram(co_await number_clusters(context, fine, clusters, image));
  co_await context.step([&] {
    std::ranges::copy(fine.own(image), clusters.begin());
    for (Node row = 0; row < fine.graph.rows(); ++row) {
      histogram.count(clusters[row], fine.graph.degree(row));
    }
  });
  RangeBook book = co_await histogram.divide(context);
  const auto degree = [&](Node row) { return fine.graph.degree(row); };
  const auto list_arcs = [&](std::span<const Node> rows, Outbox<Arc>& outbox) {
    fine.graph.for_rows(rows, image, [&](Node row, const Neighbours<Node>& heads) {
      append_arcs(
          heads, outbox[book.owner(clusters[row])],
          [tail = clusters[row]](Node head, Weight weight) { return Arc(tail, head, weight); });
    });
  };
  Graph graph = co_await regroup(context, fine, clusters, book, degree, list_arcs);
  image = std::vector<Node>();
  co_return co_await Level::make(context, std::move(book), std::move(graph));
}

}  // namespace rondo::graph::detail::mincut
