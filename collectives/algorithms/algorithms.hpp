#pragma once
#include <rondo/collectives/group/checked_call.hpp>
#include <rondo/collectives/group/team.hpp>

namespace rondo::detail {

// Each works for any number of ranks and any size of buffer, with scratch memory of a few chunks.
// One that is done at once may give an empty task.

Task<> direct_barrier(Team& ranks, const CheckedCall& work);
Task<> direct_reduce(Team& ranks, const CheckedCall& work);     ///< Any reduction but a scan.
Task<> direct_allgather(Team& ranks, const CheckedCall& work);  ///< Or a broadcast.
Task<> direct_alltoall(Team& ranks, const CheckedCall& work);
/// Takes the first step of a small allreduce in place, which no check can fault on one rank alone.
/// The checks and the choice of `direct_reduce` then run while the values travel.
void post_ahead(Team& ranks, const Request& request);

Task<> hierarchical_barrier(Team& ranks, const CheckedCall& work);
Task<> hierarchical_allreduce(Team& ranks, const CheckedCall& work);
Task<> hierarchical_broadcast(Team& ranks, const CheckedCall& work);
Task<> hierarchical_allgather(Team& ranks, const CheckedCall& work);

Task<> ring_allreduce(Team& ranks, const CheckedCall& work);
Task<> ring_reduce_scatter(Team& ranks, const CheckedCall& work);  ///< Or a reduce.
Task<> ring_allgather(Team& ranks, const CheckedCall& work);       ///< Or a broadcast.

Task<> recursive_doubling(Team& ranks, const CheckedCall& work);  ///< Any reduction but a scan.
Task<> halving_doubling(Team& ranks, const CheckedCall& work);
Task<> doubling_scan(Team& ranks, const CheckedCall& work);

Task<> dissemination_barrier(Team& ranks, const CheckedCall& work);
Task<> dissemination_allgather(Team& ranks, const CheckedCall& work);

Task<> binomial_broadcast(Team& ranks, const CheckedCall& work);
Task<> binomial_reduce(Team& ranks, const CheckedCall& work);

Task<> pairwise_alltoall(Team& ranks, const CheckedCall& work);
Task<> pairwise_gather(Team& ranks, const CheckedCall& work);
Task<> pairwise_scatter(Team& ranks, const CheckedCall& work);

/// A row of the table in choice.cpp.
struct AlgorithmEntry {
  Algorithm algorithm;
  Task<> (*function)(Team& ranks, const CheckedCall& work);
  /// Whether it is the best, unless an earlier row is. It gives the same on every member.
  bool (*suits)(const Team& ranks, const CheckedCall& work);
};

/// Throws `Code::invalid_argument` if the algorithm that is `wanted` cannot do the work.
const AlgorithmEntry& choose(const Team& ranks, const CheckedCall& work, Algorithm wanted);
/// Gives an empty task if that was all.
Task<> start(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work);
inline Step run(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work) {
  return start(entry, ranks, work);
}
/// For `allreduce_buffers`.
Task<> allreduce_several(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work,
                         std::span<const Buffer> buffers);
/// With the best algorithm.
inline Step run(Team& ranks, const CheckedCall& work) {
  return run(choose(ranks, work, Algorithm::automatic), ranks, work);
}

}  // namespace rondo::detail
