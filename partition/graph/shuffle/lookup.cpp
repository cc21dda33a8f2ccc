// One alltoall takes the ids to their holders, and another brings back the rows. That is done in
// rounds, each with at most a chunk between any two ranks, so a rank that all ask needs little
// memory.
#include <rondo/partition/graph/columns/rows.hpp>
#include <rondo/partition/graph/shuffle/lookup.hpp>
#include <rondo/partition/graph/shuffle/table.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::graph::detail {
namespace {

using Sizes = std::vector<std::size_t>;

/// Takes up to `most` off each of `left`, and gives what it took.
Sizes take_turn(Sizes& left, std::size_t most) {
  Sizes taken;
  for (std::size_t& count : left) count -= taken.emplace_back(std::min(count, most));
  return taken;
}

Sizes in_bytes(Sizes rows, std::size_t width) {
  for (std::size_t& count : rows) count *= width;
  return rows;
}

}  // namespace

Task<> look_up(Context& context, const RangeBook& holders, const Array& own,
               std::span<const std::int64_t> ids, const Array& result) {
  const Communicator& world = context.world();
  const std::size_t width = result.row_bytes();
  if (width == 0) co_return;
  const std::vector<Numbers> places = places_by_owner(holders, ids);
  Sizes to_ask;
  for (const Numbers& some : places) to_ask.push_back(some.size());
  Sizes to_answer(to_ask.size());
  Sizes longest(1, std::ranges::max(to_ask));
  co_await world.alltoall(to_ask, to_answer);
  co_await world.allreduce(longest, max);

  const std::size_t at_a_time = context.chunk_bytes() / std::max(width, sizeof(NodeId)) + 1;
  Numbers turn;
  Numbers own_ids;
  Numbers their_ids;
  ByteVector sent;
  ByteVector received;
  for (std::size_t done = 0; done < longest[0]; done += at_a_time) {
    const Sizes asked = take_turn(to_ask, at_a_time);
    const Sizes answered = take_turn(to_answer, at_a_time);
    turn.clear();
    for (std::size_t rank = 0; rank < places.size(); ++rank) {
      if (asked[rank] == 0) continue;
      const auto some = std::span(places[rank]).subspan(done, asked[rank]);
      turn.insert(turn.end(), some.begin(), some.end());
    }
    own_ids.resize(turn.size());
    their_ids.resize(std::accumulate(answered.begin(), answered.end(), std::size_t{0}));
    gather_rows(std::as_bytes(ids).data(), sizeof(NodeId), turn, 0,
                std::as_writable_bytes(std::span(own_ids)).data());
    co_await world.alltoall(own_ids, their_ids, asked, answered);

    const auto their_rows = room_in(sent, their_ids.size() * width);
    const auto own_rows = room_in(received, turn.size() * width);
    gather_rows(own.bytes().data(), width, their_ids, holders.begin(context.rank()),
                their_rows.data());
    const Sizes bytes_sent = in_bytes(answered, width);
    const Sizes bytes_received = in_bytes(asked, width);
    co_await world.alltoall(their_rows, own_rows, bytes_sent, bytes_received);
    scatter_rows(own_rows.data(), width, turn, writable(result).data());
  }
}

}  // namespace rondo::graph::detail
