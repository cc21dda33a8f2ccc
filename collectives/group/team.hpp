#pragma once
#include <rondo/collectives/group/exchange.hpp>

#include <algorithm>

namespace rondo::detail {

class SharedSlots;
class SingleCopy;

/// The ranks among which an algorithm runs: a whole group, its members on one node, or its leaders.
/// Ranks here are the team's own.
///
/// They also have *places* around a ring that goes node by node. An algorithm that counts in places
/// crosses between nodes as seldom as it can.
class Team {
 public:
  /// `members` are the job's ranks. `ring` has the rank at each place, or is empty if that is the
  /// place itself.
  Team(Exchange& exchange, std::span<const int> members, int rank, std::span<const int> ring,
       std::size_t chunk_bytes)
      : exchange(exchange),
        members(members),
        chunk_bytes(chunk_bytes),
        ring_(ring),
        rank_(rank),
        place_(place_of(rank)) {}

  int rank() const noexcept { return rank_; }
  int size() const noexcept { return static_cast<int>(members.size()); }

  int place() const noexcept { return place_; }
  int place_of(int rank) const noexcept {
    return ring_.empty() ? rank : static_cast<int>(std::ranges::find(ring_, rank) - ring_.begin());
  }
  /// The rank at a place from 0 to twice the size.
  int at(int place) const noexcept {
    if (place >= size()) place -= size();
    return ring_.empty() ? place : ring_[place];
  }
  /// For a distance from 0 to `size()`.
  int ahead(int distance) const noexcept { return at(place_ + distance); }
  int behind(int distance) const noexcept { return at(place_ + size() - distance); }
  int right() const noexcept { return ahead(1); }
  int left() const noexcept { return behind(1); }
  /// How many places this rank is ahead of that one.
  int distance_from(int rank) const noexcept { return (place_ + size() - place_of(rank)) % size(); }

  // As the calls of Exchange with these names.
  Step send(int to, Bytes chunk) { return exchange.send(members[to], chunk); }
  Task<Bytes> receive(int from, std::size_t bytes) {
    return exchange.receive(members[from], bytes);
  }
  void release(int from) { exchange.release(members[from]); }
  Task<> receive_into(int from, MutableBytes place) {
    return exchange.receive_into(members[from], place);
  }
  Step notify(int to) { return send(to, {}); }
  Task<> notified_by(int from) { return receive_into(from, {}); }

  /// Has what is received reduced into the buffer, as the left operand if it `comes_first`.
  struct Fold {
    const Reducer* reducer;
    bool comes_first;
  };
  /// Sends and receives any number of bytes, in chunks. `out` may be `in` itself.
  Task<> transfer(int to, Buffer out, int from, Buffer in, Fold fold = {});
  Task<> fold_from(int from, Buffer values, const Reducer& reducer, bool comes_first) {
    return transfer(from, {}, from, values, {&reducer, comes_first});
  }
  /// How many chunks every member may send before it receives one.
  std::size_t lead() const noexcept { return Exchange::lead_at(depth); }

  Exchange& exchange;
  const std::span<const int> members;
  /// The most that a chunk may hold. It must be the same on every member; tests shrink it.
  std::size_t chunk_bytes;
  /// The roster's, if the members are on several nodes. It is measured, so it must never decide the
  /// order in which values are reduced.
  std::size_t depth = 1;
  /// From this size on, buffers are taken not to fit in the caches. Tests shrink it too.
  std::size_t bulk_bytes = kBulkBytes;
  // Null unless the members share memory.
  SharedSlots* slots = nullptr;
  SingleCopy* single_copy = nullptr;

  // Only a whole group has these.
  const Topology* topology = nullptr;
  std::size_t leaders_chunk_bytes = 0;
  Team* local = nullptr;
  Team* leaders = nullptr;  ///< Null if this rank is none.

 private:
  std::span<const int> ring_;
  int rank_;
  int place_;
};

}  // namespace rondo::detail
