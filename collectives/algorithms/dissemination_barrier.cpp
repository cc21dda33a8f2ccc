#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/exchange.hpp>

namespace rondo::detail {

/// Each round doubles the number of ranks behind it whose arrival a rank knows of, so after
/// ceil(log2 P) rounds it knows of all.
Task<> dissemination_barrier(Exchange& ranks) {
  for (int known = 1; known < ranks.size(); known *= 2) {
    co_await ranks.notify(ranks.ahead(known));
    co_await ranks.notified_by(ranks.behind(known));
  }
}

}  // namespace rondo::detail
