#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/shm/single_copy.hpp>

// The operations in shared slots that only move data.

namespace rondo::detail {
namespace {

/// What an allgather and an alltoall have in common. Each step moves a stretch of every part.
struct Mover {
  /// Fills a piece of the output.
  void deliver(const std::byte* from, const Buffer& piece) const {
    if (work.output.size() < ranks.bulk_bytes || from == piece.data) return copy_into(piece, from);
    copy_past_caches({from, piece.size()}, piece.data);
  }
  Buffer stretch(const Buffer& part, std::size_t start) const {
    return part.untyped().slice(start, length);
  }
  Buffer output_from(int member) const { return work.parts.of(work.output, member); }

  const Team& ranks;
  const CheckedCall& work;
  SharedSlots& slots;
  std::size_t longest;  ///< The bytes of the longest part.
  std::size_t length;   ///< And of a stretch.
};

/// Every rank posts a stretch of its part, and copies the others'.
struct Gatherer : Mover {
  static constexpr bool kSplitsInput = false;

  Buffer own() const { return work.input; }
  void fill(std::size_t start) const { copy_bytes(stretch(own(), start), slots.next_slot(length)); }
  void take(int distance, std::size_t start) const {
    const int member = ranks.behind(distance);
    const Buffer piece = stretch(output_from(member), start);
    deliver(slots.slot(member, length), piece);
    if (slots.has_one_reader()) SharedSlots::claim(slots.slot(member, length), piece.count);
  }
};

/// Every rank posts a block for each other one, and copies those that are for itself.
struct Dealer : Mover {
  static constexpr bool kSplitsInput = true;

  Buffer own() const { return work.parts.of(work.input, ranks.rank()); }
  void fill(std::size_t start) const {
    std::byte* slot = slots.next_slot(length * (ranks.size() - 1));
    for (int distance = 1; distance < ranks.size(); ++distance) {
      copy_bytes(stretch(work.parts.of(work.input, ranks.ahead(distance)), start),
                 slot + (distance - 1) * length);
    }
  }
  void take(int distance, std::size_t start) const {
    const int member = ranks.behind(distance);
    const Buffer piece = stretch(output_from(member), start);
    std::byte* block = slots.slot(member, length * (ranks.size() - 1)) + (distance - 1) * length;
    deliver(block, piece);
    SharedSlots::claim(block, piece.count);
  }
};

/// Posts what has been filled, and uses the wait for the work that needs no other rank.
template <class Kind>
Task<> move_stretch(const Kind& mover, std::size_t start) {
  mover.slots.post();
  mover.deliver(mover.stretch(mover.own(), start).data,
                mover.stretch(mover.output_from(mover.ranks.rank()), start));
  if (start + mover.length < mover.longest) mover.fill(start + mover.length);
  return mover.slots.await_others().then([mover, start] {
    for (int distance = 1; distance < mover.ranks.size(); ++distance) mover.take(distance, start);
  });
}

template <class Kind>
Task<> move_stretches(const Kind& mover) {
  mover.fill(0);
  for (std::size_t start = 0; start < mover.longest; start += mover.length) {
    co_await Step(move_stretch(mover, start));
  }
}

template <class Kind>
Task<> move_long_parts(Kind mover) {
  const Team& ranks = mover.ranks;
  const CheckedCall& work = mover.work;
  // A buffer that is written to cannot be read by the others.
  const bool stays_whole = !Kind::kSplitsInput || work.input.data != work.output.data;
  const std::size_t offset = Kind::kSplitsInput ? ranks.rank() * mover.longest : 0;
  if (work.output.size() >= ranks.bulk_bytes) {
    const bool is_lent = co_await mover.slots.lend(work.input, {}, stays_whole);
    for (int distance = 0; is_lent && distance < ranks.size(); ++distance) {
      const int member = ranks.behind(distance);
      mover.deliver(mover.slots.input_of(member) + offset, mover.output_from(member));
    }
    if (is_lent) co_return co_await mover.slots.take_back();
  }
  // The kernel cannot write past the caches.
  if (work.output.size() >= kBulkBytes) co_return co_await move_stretches(mover);

  const std::function<void(SingleCopy::Read)> once = [&](const SingleCopy::Read& read) {
    copy_into(mover.output_from(ranks.rank()), mover.own().data);
    for (int distance = 1; distance < ranks.size(); ++distance) {
      read(ranks.behind(distance), offset, mover.output_from(ranks.behind(distance)));
    }
  };
  const std::function<Task<>()> twice = [&] { return move_stretches(mover); };
  const Buffer* input = stays_whole ? &work.input : nullptr;
  co_await ranks.single_copy->move(work.operation, mover.longest, input, once, twice);
}

template <class Kind>
Task<> move_parts(Team& ranks, const CheckedCall& work, std::size_t most_bytes) {
  const std::size_t longest = work.parts.longest() * work.output.element_bytes;
  const Kind mover{{ranks, work, *ranks.slots, longest, std::min(longest, most_bytes)}};
  if (longest > most_bytes) return move_long_parts(mover);
  mover.fill(0);
  return move_stretch(mover, 0);
}

}  // namespace

Task<> direct_barrier(Team& ranks, const CheckedCall& /*work*/) {
  return ranks.slots->meet().then([] {});
}

Task<> direct_allgather(Team& ranks, const CheckedCall& work) {
  return move_parts<Gatherer>(ranks, work, ranks.chunk_bytes);
}

Task<> direct_alltoall(Team& ranks, const CheckedCall& work) {
  return move_parts<Dealer>(ranks, work, ranks.slots->block_bytes());
}

}  // namespace rondo::detail
