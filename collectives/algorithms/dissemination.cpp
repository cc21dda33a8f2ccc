#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/window.hpp>

namespace rondo::detail {

/// Each round doubles the number of ranks behind it whose arrival a rank knows of, so after
/// ceil(log2 P) rounds it knows of all.
Task<> dissemination_barrier(Team& ranks, const CheckedCall& /*work*/) {
  for (int known = 1; known < ranks.size(); known *= 2) {
    co_await ranks.notify(ranks.ahead(known));
    co_await ranks.notified_by(ranks.behind(known));
  }
}

/// Bruck's algorithm: the same rounds, in which a rank passes on the parts that it knows.
Task<> dissemination_allgather(Team& ranks, const CheckedCall& work) {
  std::vector<int> order(ranks.size());
  for (int distance = 0; distance < ranks.size(); ++distance)
    order[distance] = ranks.behind(distance);
  Window window(work, order, 4 * ranks.chunk_bytes);
  for (std::size_t stretch = 0; stretch < window.stretches(); ++stretch) {
    window.open(stretch, 0);
    for (int known = 1; known < ranks.size(); known *= 2) {
      const int news = std::min(known, ranks.size() - known);
      co_await ranks.transfer(ranks.ahead(known), window.places(0, news), ranks.behind(known),
                              window.places(known, news));
    }
    window.unpack();
  }
}

}  // namespace rondo::detail
