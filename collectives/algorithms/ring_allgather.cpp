#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/exchange.hpp>

#include <algorithm>

namespace rondo::detail {

/// In step k a rank passes on the share of the rank k behind it, and takes in that of the one
/// before. Long shares go round a chunk at a time, so each is passed on while it is still in the
/// cache.
Task<> ring_allgather(Exchange& ranks, MutableBytes all) {
  const std::size_t share = all.size() / ranks.size();
  for (std::size_t start = 0; start < share; start += ranks.chunk_bytes) {
    const auto chunk_of = [&](int rank) {
      return all.subspan(rank * share + start, std::min(ranks.chunk_bytes, share - start));
    };
    for (int step = 0; step < ranks.size() - 1; ++step) {
      co_await ranks.send(ranks.right(), chunk_of(ranks.behind(step)));
      co_await ranks.receive_into(ranks.left(), chunk_of(ranks.behind(step + 1)));
    }
  }
}

}  // namespace rondo::detail
