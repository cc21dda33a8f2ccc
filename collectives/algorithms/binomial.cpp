#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {
namespace {

/// With places counted from the root's, a rank's parent is the one that lacks its lowest set bit,
/// and its children are those that have one lower bit more.
struct BinomialTree {
  BinomialTree(const Team& ranks, int root) : place(ranks.distance_from(root)) {
    while (reach < ranks.size() && (place & reach) == 0) reach *= 2;
  }

  int place;
  int reach = 1;  ///< The distance to the parent. Children are nearer.
};

}  // namespace

/// Chunks follow one another down the tree, to the farthest child first.
Task<> binomial_broadcast(Team& ranks, const CheckedCall& work) {
  const BinomialTree tree(ranks, work.root);
  const Buffer all = work.output.untyped();
  for (std::size_t start = 0; start < all.count; start += ranks.chunk_bytes) {
    const MutableBytes chunk = all.slice(start, ranks.chunk_bytes).bytes();
    if (tree.place != 0) co_await ranks.receive_into(ranks.behind(tree.reach), chunk);
    for (int distance = tree.reach / 2; distance > 0; distance /= 2) {
      if (tree.place + distance < ranks.size()) co_await ranks.send(ranks.ahead(distance), chunk);
    }
  }
}

/// Chunks follow one another up the tree, from the nearest child first.
Task<> binomial_reduce(Team& ranks, const CheckedCall& work) {
  const BinomialTree tree(ranks, work.root);
  Segments segments(work, ranks.rank(), ranks.chunk_bytes);
  for (std::size_t i = 0; i < segments.count(); ++i) {
    const Buffer chunk = segments.load(i);
    for (int distance = 1; distance < tree.reach && tree.place + distance < ranks.size();
         distance *= 2) {
      co_await ranks.fold_from(ranks.ahead(distance), chunk, segments.reducer, false);
    }
    if (tree.place != 0) co_await ranks.send(ranks.behind(tree.reach), chunk.bytes());
    segments.store(i, work.divisor);
  }
}

}  // namespace rondo::detail
