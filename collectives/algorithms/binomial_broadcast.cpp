#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/exchange.hpp>

#include <algorithm>

namespace rondo::detail {

/// With ranks counted from the root, each hears from the one that lacks its lowest set bit, and
/// tells those that have one lower bit more, the farthest first. Chunks follow one another down
/// this tree.
Task<> binomial_broadcast(Exchange& ranks, MutableBytes bytes, int root) {
  const int place = ranks.behind(root);
  int reach = 1;
  while (reach < ranks.size() && (place & reach) == 0) reach *= 2;

  for (std::size_t start = 0; start < bytes.size(); start += ranks.chunk_bytes) {
    const MutableBytes chunk =
        bytes.subspan(start, std::min(ranks.chunk_bytes, bytes.size() - start));
    if (place != 0) co_await ranks.receive_into(ranks.behind(reach), chunk);
    for (int distance = reach / 2; distance > 0; distance /= 2) {
      if (place + distance < ranks.size()) co_await ranks.send(ranks.ahead(distance), chunk);
    }
  }
}

}  // namespace rondo::detail
