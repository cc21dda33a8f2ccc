#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/shm/shared_slots.hpp>

#include <unistd.h>

namespace rondo::detail {
namespace {

using Inputs = std::array<const std::byte*, SharedSlots::kMostMembers>;

/// Up to here, reading every input whole costs less than a second step.
bool is_read_whole(const Team& ranks, const Buffer& input) {
  return input.size() * (ranks.size() - 1) <= ranks.chunk_bytes / 8;
}

void post_whole(SharedSlots& slots, const Buffer& input) {
  copy_bytes(input, slots.next_slot(input.size()));
  slots.post();
}

/// Every rank posts its whole input, and reduces as much of it as it keeps. This takes one step.
Task<> reduce_whole(Team& ranks, const CheckedCall& work) {
  SharedSlots& slots = *ranks.slots;
  const std::size_t bytes = work.input.size();
  if (!slots.awaits_others()) post_whole(slots, work.input);
  return slots.await_others().then([&ranks, &work, &slots, bytes] {
    const std::size_t offset = work.parts.start(ranks.rank()) * work.input.element_bytes;
    Inputs inputs;
    for (int member = 0; member < ranks.size(); ++member) {
      inputs[member] =
          (member == ranks.rank() ? work.input.data : slots.slot(member, bytes)) + offset;
    }
    work.reducer(
        {{inputs.data(), ranks.members.size()}, work.output.data, work.output.count, work.divisor});
    if (slots.has_one_reader()) SharedSlots::claim(slots.slot(ranks.left(), bytes), bytes);
  });
}

/// Each rank reduces one part, a block at a time. In an allreduce, all then copy its results.
struct Blocks {
  Blocks(const Team& team, const CheckedCall& work, std::size_t block_bytes)
      : ranks(team),
        work(work),
        spreads(work.operation == Operation::allreduce),
        // Whole cache lines, so that two ranks never write to one.
        parts(spreads ? Parts::equal(round_up((work.input.count + team.size() - 1) / team.size(),
                                              work.input.fitting(64)))
                      : work.parts),
        length(work.input.fitting(block_bytes)),
        count((parts.longest() + length - 1) / length) {}

  Buffer input(int owner, std::size_t block) const {
    return parts.of(work.input, owner).slice(block * length, length);
  }
  Buffer output(int owner, std::size_t block) const {
    return (spreads ? parts.of(work.output, owner) : work.output).slice(block * length, length);
  }
  /// Where an owner's block lies in any slot.
  std::size_t in_slot(int owner) const { return owner * length * work.input.element_bytes; }
  void reduce(const Inputs& inputs, std::size_t block, std::byte* copy) const {
    const Buffer own = output(ranks.rank(), block);
    work.reducer({{inputs.data(), ranks.members.size()}, own.data, own.count, work.divisor, copy});
  }

  const Team& ranks;
  const CheckedCall& work;
  bool spreads;
  Parts parts;
  std::size_t length;
  std::size_t count;
};

/// Whether that much stays in the cache that the cores share, with room for others to use it.
bool fits_shared_cache(std::size_t bytes) {
  static const long kCacheBytes = ::sysconf(_SC_LEVEL3_CACHE_SIZE);
  return static_cast<long>(bytes) <= kCacheBytes / 3 * 2;
}

/// The owner reads the others' inputs where they lie, and they read its results likewise.
Task<> reduce_in_place(Team& ranks, const CheckedCall& work) {
  SharedSlots& slots = *ranks.slots;
  // A result is read faster from the shared cache than from its owner's own, which a long block
  // has left by then. A buffer that streams from memory is better served by short ones.
  const bool streams = work.input.size() > 4 * ranks.bulk_bytes;
  const Blocks blocks(ranks, work, streams ? slots.block_bytes() : ranks.bulk_bytes / 4);
  const bool stays_cached = fits_shared_cache(work.input.size() * ranks.size());
  for (std::size_t block = 0; block <= blocks.count; ++block) {
    if (block < blocks.count) {
      const std::size_t offset = blocks.input(ranks.rank(), block).data - work.input.data;
      Inputs inputs;
      for (int member = 0; member < ranks.size(); ++member)
        inputs[member] = slots.input_of(member) + offset;
      blocks.reduce(inputs, block, nullptr);
    }
    if (block > 0) co_await slots.await_others();
    if (block < blocks.count) slots.post();
    for (int distance = 1; blocks.spreads && block > 0 && distance < ranks.size(); ++distance) {
      const int owner = ranks.ahead(distance);
      const Buffer result = blocks.output(owner, block - 1);
      const std::byte* theirs = slots.output_of(owner) + (result.data - work.output.data);
      if (stays_cached) {
        copy_into(result, theirs);
      } else {
        copy_past_caches({theirs, result.size()}, result.data);
      }
    }
  }
  co_await slots.take_back();
}

/// Reduces this rank's block from the shares that have just been posted.
void reduce_shares(const Team& ranks, const Blocks& blocks, std::size_t block) {
  const auto share_of = [&](int member) {
    return ranks.slots->slot(member) + blocks.in_slot(ranks.rank());
  };
  const Buffer own = blocks.input(ranks.rank(), block);
  Inputs inputs;
  for (int member = 0; member < ranks.size(); ++member) inputs[member] = share_of(member);
  inputs[ranks.rank()] = own.data;
  blocks.reduce(inputs, block, blocks.spreads ? share_of(ranks.right()) : nullptr);
  for (int distance = blocks.spreads ? 2 : 1; distance < ranks.size(); ++distance) {
    SharedSlots::claim(share_of(ranks.ahead(distance)), own.size());
  }
}

/// A block takes three steps, which overlap with those of its neighbours. The others put their
/// shares in their slots. The owner reduces those, and writes the result over the share of the rank
/// to its right, whose lines it has just fetched. The others copy it from there.
Task<> reduce_in_blocks(Team& ranks, const CheckedCall& work) {
  SharedSlots& slots = *ranks.slots;
  const Blocks blocks(ranks, work, slots.block_bytes());
  if (work.input.size() >= ranks.bulk_bytes) {
    const bool is_lent = co_await slots.lend(work.input, blocks.spreads ? work.output : Buffer());
    if (is_lent) co_return co_await reduce_in_place(ranks, work);
  }
  const std::size_t posts = blocks.count + (blocks.spreads ? 1 : 0);
  for (std::size_t step = 0; step <= posts; ++step) {
    for (int distance = 1; step < blocks.count && distance < ranks.size(); ++distance) {
      const int owner = ranks.ahead(distance);
      copy_bytes(blocks.input(owner, step), slots.next_slot() + blocks.in_slot(owner));
    }
    if (step > 0) co_await slots.await_others();
    if (step > 0 && step <= blocks.count) reduce_shares(ranks, blocks, step - 1);
    for (int distance = 1; blocks.spreads && step > 1 && distance < ranks.size(); ++distance) {
      const int owner = ranks.behind(distance);
      copy_into(blocks.output(owner, step - 2),
                slots.previous_slot(ranks.behind(distance - 1)) + blocks.in_slot(owner));
    }
    if (step < posts) slots.post(blocks.spreads);
  }
}

}  // namespace

void post_ahead(Team& ranks, const Request& request) {
  if (request.operation == Operation::allreduce && request.algorithm == Algorithm::automatic &&
      !request.lists && request.input == request.output && ranks.slots != nullptr &&
      ranks.slots->is_open() && is_read_whole(ranks, request.input)) {
    post_whole(*ranks.slots, request.input);
  }
}

Task<> direct_reduce(Team& ranks, const CheckedCall& work) {
  return is_read_whole(ranks, work.input) ? reduce_whole(ranks, work)
                                          : reduce_in_blocks(ranks, work);
}

}  // namespace rondo::detail
