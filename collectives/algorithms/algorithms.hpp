#pragma once
#include <rondo/collectives/detail/team.hpp>
#include <rondo/collectives/detail/work.hpp>

namespace rondo::detail {

// Each works for any number of ranks and any size of buffer, with scratch memory of a few chunks.
// One that is done at once may give an empty task.

Task<> direct_barrier(Team& ranks, const Work& work);
Task<> direct_reduce(Team& ranks, const Work& work);     ///< Any reduction but a scan.
Task<> direct_allgather(Team& ranks, const Work& work);  ///< Or a broadcast.
Task<> direct_alltoall(Team& ranks, const Work& work);

Task<> hierarchical_barrier(Team& ranks, const Work& work);
Task<> hierarchical_allreduce(Team& ranks, const Work& work);
Task<> hierarchical_broadcast(Team& ranks, const Work& work);
Task<> hierarchical_allgather(Team& ranks, const Work& work);

Task<> ring_allreduce(Team& ranks, const Work& work);
Task<> ring_reduce_scatter(Team& ranks, const Work& work);  ///< Or a reduce.
Task<> ring_allgather(Team& ranks, const Work& work);       ///< Or a broadcast.

Task<> recursive_doubling(Team& ranks, const Work& work);  ///< Any reduction but a scan.
Task<> halving_doubling(Team& ranks, const Work& work);
Task<> doubling_scan(Team& ranks, const Work& work);

Task<> dissemination_barrier(Team& ranks, const Work& work);
Task<> dissemination_allgather(Team& ranks, const Work& work);

Task<> binomial_broadcast(Team& ranks, const Work& work);
Task<> binomial_reduce(Team& ranks, const Work& work);

Task<> pairwise_alltoall(Team& ranks, const Work& work);
Task<> pairwise_gather(Team& ranks, const Work& work);
Task<> pairwise_scatter(Team& ranks, const Work& work);

/// A row of the table in choice.cpp.
struct Recipe {
  Algorithm algorithm;
  Task<> (*function)(Team& ranks, const Work& work);
  /// Whether it is the best, unless an earlier row is. It gives the same on every member.
  bool (*suits)(const Team& ranks, const Work& work);
};

/// Throws `Code::invalid_argument` if the algorithm that is `wanted` cannot do the work.
const Recipe& choose(const Team& ranks, const Work& work, Algorithm wanted);
Step run(const Recipe& recipe, Team& ranks, const Work& work);
/// For `allreduce_buffers`.
Task<> allreduce_several(const Recipe& recipe, Team& ranks, const Work& work,
                         std::span<const Buffer> buffers);
/// With the best algorithm.
inline Step run(Team& ranks, const Work& work) {
  return run(choose(ranks, work, Algorithm::automatic), ranks, work);
}

}  // namespace rondo::detail
