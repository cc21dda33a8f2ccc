#pragma once
#include <rondo/collectives/detail/buffer.hpp>
#include <rondo/runtime/task.hpp>

// Each is in the file of its name, and works for any number of ranks.

namespace rondo::detail {

class Exchange;

Task<> ring_allreduce(Exchange& ranks, Buffer buffer, const Reducer& reducer);
/// `all` has an equal share for each rank, and this rank's is filled in.
Task<> ring_allgather(Exchange& ranks, MutableBytes all);
Task<> binomial_broadcast(Exchange& ranks, MutableBytes bytes, int root);
Task<> dissemination_barrier(Exchange& ranks);

}  // namespace rondo::detail
