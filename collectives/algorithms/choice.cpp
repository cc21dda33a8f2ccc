#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>
#include <rondo/collectives/shm/shared_slots.hpp>

#include <fmt/core.h>

#include <bit>

// Which algorithm each operation uses: the first in its list whose condition holds.
// docs/collectives.md summarises the list for allreduce.

namespace rondo::detail {
namespace {

constexpr std::size_t kKiB = 1024;

std::size_t whole_bytes(const CheckedCall& work) {
  return std::max(work.input.size(), work.output.size());
}

std::size_t ordering_bytes(const CheckedCall& work) {
  return work.ordered_as != 0 ? work.ordered_as : whole_bytes(work);
}

bool always(const Team& /*ranks*/, const CheckedCall& /*work*/) { return true; }

bool has_slots(const Team& ranks, const CheckedCall& work) {
  // In an uneven alltoall no member knows how many steps the others need.
  return ranks.slots != nullptr && !(work.uneven && work.operation == Operation::alltoall);
}

bool has_levels(const Team& ranks, const CheckedCall& /*work*/) {
  const std::size_t nodes = ranks.topology != nullptr ? ranks.topology->nodes.size() : 1;
  return nodes > 1 && nodes < ranks.members.size();
}

/// Then sending it whole in each of log P steps costs less than twice the steps would.
bool is_small(const Team& ranks, std::size_t bytes) {
  return bytes * std::bit_width(ranks.members.size() - 1) <= 64 * kKiB;
}

/// In a pair, doubling sends no more than a ring does, though a ring keeps a long link fuller.
bool is_brief_pair(const Team& ranks, const CheckedCall& work) {
  return ranks.size() == 2 && ordering_bytes(work) <= 2048 * kKiB && !needs_widening(work);
}

/// Beyond one chunk, a pair that halves first takes about as many steps, and reduces half as much.
/// Steps cost more on a long link. Both ways give the same bits, so the depth may decide.
bool suits_doubling(const Team& ranks, const CheckedCall& work) {
  return is_small(ranks, whole_bytes(work) / ranks.depth) ||
         (is_brief_pair(ranks, work) &&
          (ranks.depth > 1 || whole_bytes(work) <= std::max(256 * kKiB, ranks.chunk_bytes)));
}

/// Then each of a ring's many steps carries enough to hide its latency.
bool is_large(const Team& ranks, const CheckedCall& work) {
  return ranks.size() > 1 && ordering_bytes(work) / ranks.size() >= 256 * kKiB;
}

bool suits_ring(const Team& ranks, const CheckedCall& work) {
  return is_large(ranks, work) && !is_brief_pair(ranks, work);
}

bool has_small_parts(const Team& ranks, const CheckedCall& work) {
  return ranks.size() > 3 && whole_bytes(work) / ranks.size() <= 16 * kKiB;
}

/// With larger parts a ring does better, as it too brings each part to each node only once.
bool has_levels_and_small_parts(const Team& ranks, const CheckedCall& work) {
  return has_levels(ranks, work) && has_small_parts(ranks, work);
}

bool is_small_among_many(const Team& ranks, const CheckedCall& work) {
  return ranks.size() == 1 || (ranks.size() > 3 && is_small(ranks, whole_bytes(work)));
}

std::span<const AlgorithmEntry> entries_for(Operation operation) {
  using A = Algorithm;
  static constexpr std::array kBarrier{
      AlgorithmEntry{A::direct, direct_barrier, has_slots},
      AlgorithmEntry{A::hierarchical, hierarchical_barrier, has_levels},
      AlgorithmEntry{A::dissemination, dissemination_barrier, always}};
  static constexpr std::array kAllreduce{
      AlgorithmEntry{A::direct, direct_reduce, has_slots},
      AlgorithmEntry{A::hierarchical, hierarchical_allreduce, has_levels},
      AlgorithmEntry{A::ring, ring_allreduce, suits_ring},
      AlgorithmEntry{A::recursive_doubling, recursive_doubling, suits_doubling},
      AlgorithmEntry{A::halving_doubling, halving_doubling, always}};
  static constexpr std::array kReduce{AlgorithmEntry{A::direct, direct_reduce, has_slots},
                                      AlgorithmEntry{A::ring, ring_reduce_scatter, is_large},
                                      AlgorithmEntry{A::tree, binomial_reduce, always}};
  static constexpr std::array kReduceScatter{
      AlgorithmEntry{A::direct, direct_reduce, has_slots},
      AlgorithmEntry{A::recursive_doubling, recursive_doubling, is_small_among_many},
      AlgorithmEntry{A::ring, ring_reduce_scatter, always}};
  static constexpr std::array kScan{AlgorithmEntry{A::recursive_doubling, doubling_scan, always}};
  static constexpr std::array kBroadcast{
      AlgorithmEntry{A::direct, direct_allgather, has_slots},
      AlgorithmEntry{A::hierarchical, hierarchical_broadcast, has_levels},
      AlgorithmEntry{A::ring, ring_allgather, is_large},
      AlgorithmEntry{A::tree, binomial_broadcast, always}};
  static constexpr std::array kAllgather{
      AlgorithmEntry{A::direct, direct_allgather, has_slots},
      AlgorithmEntry{A::hierarchical, hierarchical_allgather, has_levels_and_small_parts},
      AlgorithmEntry{A::dissemination, dissemination_allgather, has_small_parts},
      AlgorithmEntry{A::ring, ring_allgather, always}};
  static constexpr std::array kGather{AlgorithmEntry{A::pairwise, pairwise_gather, always}};
  static constexpr std::array kScatter{AlgorithmEntry{A::pairwise, pairwise_scatter, always}};
  static constexpr std::array kAlltoall{AlgorithmEntry{A::direct, direct_alltoall, has_slots},
                                        AlgorithmEntry{A::pairwise, pairwise_alltoall, always}};
  switch (operation) {
    case Operation::allreduce: return kAllreduce;
    case Operation::reduce: return kReduce;
    case Operation::reduce_scatter: return kReduceScatter;
    case Operation::scan:
    case Operation::exclusive_scan: return kScan;
    case Operation::broadcast: return kBroadcast;
    case Operation::allgather: return kAllgather;
    case Operation::gather: return kGather;
    case Operation::scatter: return kScatter;
    case Operation::alltoall: return kAlltoall;
    default: return kBarrier;
  }
}

Task<> open_slots_and_run(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work) {
  co_await ranks.slots->open();
  co_await run(entry, ranks, work);
}

[[gnu::noinline]] const AlgorithmEntry& force(const Team& ranks, const CheckedCall& work,
                                              Algorithm wanted) {
  const std::span<const AlgorithmEntry> entries = entries_for(work.operation);
  const auto found = std::ranges::find(entries, wanted, &AlgorithmEntry::algorithm);
  if (found == entries.end()) {
    std::string others;
    for (const AlgorithmEntry& row : entries)
      others += fmt::format(", {}", to_string(row.algorithm));
    throw Error(Code::invalid_argument,
                fmt::format("there is no {} algorithm for {}, which has: {}", to_string(wanted),
                            name_of(work.operation), others.substr(2)));
  }
  // A lone rank moves nothing, so it may ask for any.
  if (ranks.size() == 1) return choose(ranks, work, Algorithm::automatic);
  if (wanted == Algorithm::direct && !has_slots(ranks, work)) {
    throw Error(Code::invalid_argument,
                fmt::format("the direct algorithm is for up to {} ranks that share memory, and not "
                            "for an uneven alltoall",
                            SharedSlots::kMostMembers));
  }
  return *found;
}

}  // namespace

const AlgorithmEntry& choose(const Team& ranks, const CheckedCall& work, Algorithm wanted) {
  if (wanted != Algorithm::automatic) return force(ranks, work, wanted);
  const AlgorithmEntry* row = entries_for(work.operation).data();
  while (!row->suits(ranks, work)) ++row;  // The last always does.
  return *row;
}

Task<> start(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work) {
  if (entry.algorithm == Algorithm::direct && !ranks.slots->is_open()) [[unlikely]] {
    return open_slots_and_run(entry, ranks, work);
  }
  return entry.function(ranks, work);
}

}  // namespace rondo::detail
