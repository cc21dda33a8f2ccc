#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/board.hpp>

// The operations on a board that only move data.

namespace rondo::detail {
namespace {

/// Fills a piece of the output.
void deliver(const Team& ranks, const Work& work, const std::byte* from, const Buffer& piece) {
  if (work.output.size() < ranks.bulk_bytes || from == piece.data) return copy_into(piece, from);
  copy_past_caches({from, piece.size()}, piece.data);
}

}  // namespace

Task<> direct_barrier(Team& ranks, const Work& /*work*/) { co_await ranks.board->meet(); }

/// Every rank posts its part, a chunk at a time, and copies the others'.
Task<> direct_allgather(Team& ranks, const Work& work) {
  Board& board = *ranks.board;
  const std::size_t longest = work.parts.longest() * work.output.element_bytes;
  const auto part_of = [&](int rank) { return work.parts.of(work.output, rank).untyped(); };
  if (work.output.size() >= ranks.bulk_bytes) {
    const bool is_lent = co_await board.lend(work.input, {});
    for (int distance = 0; is_lent && distance < ranks.size(); ++distance) {
      const int member = ranks.behind(distance);
      deliver(ranks, work, board.input_of(member), part_of(member));
    }
    if (is_lent) co_return co_await board.take_back();
  }

  const std::size_t length = std::min(longest, ranks.chunk_bytes);
  const Buffer own = work.input.untyped();
  copy_bytes(own.slice(0, length), board.next_slot(length));
  std::size_t start = 0;
  do {
    board.post();
    deliver(ranks, work, own.slice(start, length).data, part_of(ranks.rank()).slice(start, length));
    copy_bytes(own.slice(start + length, length), board.next_slot(length));
    co_await board.await_others();
    for (int distance = 1; distance < ranks.size(); ++distance) {
      const int member = ranks.behind(distance);
      const Buffer piece = part_of(member).slice(start, length);
      deliver(ranks, work, board.slot(member, length), piece);
      if (board.has_one_reader()) Board::claim(board.slot(member, length), piece.count);
    }
  } while ((start += length) < longest);
}

/// Every rank posts a block for each other one at a time, and copies those that are for itself.
Task<> direct_alltoall(Team& ranks, const Work& work) {
  Board& board = *ranks.board;
  const int self = ranks.rank();
  const std::size_t part = work.parts.longest() * work.input.element_bytes;
  if (work.output.size() >= ranks.bulk_bytes) {
    // A buffer that is written to cannot be lent.
    const bool is_lent = co_await board.lend(work.input, {}, work.input.data != work.output.data);
    for (int distance = 0; is_lent && distance < ranks.size(); ++distance) {
      const int member = ranks.behind(distance);
      deliver(ranks, work, board.input_of(member) + self * part, work.parts.of(work.output, member));
    }
    if (is_lent) co_return co_await board.take_back();
  }

  const std::size_t length = std::min(part, board.block_bytes());
  const std::size_t bytes = length * (ranks.size() - 1);
  const auto block_of = [&](const Buffer& all, int rank, std::size_t start) {
    return work.parts.of(all, rank).untyped().slice(start, length);
  };
  const auto fill_slot = [&](std::size_t start) {
    for (int distance = 1; distance < ranks.size(); ++distance) {
      copy_bytes(block_of(work.input, ranks.ahead(distance), start),
                 board.next_slot(bytes) + (distance - 1) * length);
    }
  };
  fill_slot(0);
  std::size_t start = 0;
  do {
    board.post();
    deliver(ranks, work, block_of(work.input, self, start).data, block_of(work.output, self, start));
    fill_slot(start + length);
    co_await board.await_others();
    for (int distance = 1; distance < ranks.size(); ++distance) {
      const int member = ranks.behind(distance);
      const Buffer piece = block_of(work.output, member, start);
      std::byte* block = board.slot(member, bytes) + (distance - 1) * length;
      deliver(ranks, work, block, piece);
      Board::claim(block, piece.count);
    }
  } while ((start += length) < part);
}

}  // namespace rondo::detail
