#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {

/// Each round doubles the number of lower ranks that a rank's total takes in. For an exclusive
/// scan, every total then moves up one rank. Ranks count here, not places, as the order matters.
Task<> doubling_scan(Team& ranks, const CheckedCall& work) {
  const int rank = ranks.rank();
  const bool is_exclusive = work.operation == Operation::exclusive_scan;
  const int terms = is_exclusive ? rank : rank + 1;
  CheckedCall own = work;
  if (terms == 0) own.output.count = 0;
  Segments segments(own, rank, ranks.chunk_bytes);
  for (std::size_t i = 0; i < segments.count(); ++i) {
    const Buffer total = segments.load(i);
    for (int distance = 1; distance < ranks.size(); distance *= 2) {
      if (rank + distance < ranks.size()) co_await ranks.send(rank + distance, total.bytes());
      if (rank >= distance)
        co_await ranks.fold_from(rank - distance, total, segments.reducer, true);
    }
    if (is_exclusive && rank + 1 < ranks.size()) co_await ranks.send(rank + 1, total.bytes());
    if (is_exclusive && rank > 0) co_await ranks.receive_into(rank - 1, total.bytes());
    segments.store(i, work.divisor == 1 ? 1 : terms);
  }
}

}  // namespace rondo::detail
