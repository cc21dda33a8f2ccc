#pragma once
#include <rondo/collectives/group/step.hpp>
#include <rondo/runtime/net/network.hpp>

#include <set>

// A process's SharedAllocator deals from one file, its *arena*, of which each allocation is mapped
// by itself. So a peer takes the file once, and maps only the allocations that it reads.

namespace rondo::detail {

/// Where a buffer lies in an arena.
struct ArenaPlace {
  std::uint64_t arena = 0;  ///< Its id, or 0 if the buffer is in none.
  std::uint64_t block = 0;  ///< The allocation's offset, which is never used again.
  std::uint64_t block_bytes = 0;
  std::uint64_t offset = 0;  ///< Within the allocation.
  std::uint64_t freed = 0;   ///< How many allocations the arena has had back.
};

ArenaPlace find_in_arena(const std::byte* buffer);

/// A rank's dealings in arenas with the others of its node, for all its groups.
class ArenaLoans {
 public:
  explicit ArenaLoans(Network& network) : network_(network) {}

  /// Lets `peer` map this process's arena, which must exist.
  void share_with(int peer);
  /// Takes the arena that `peer` has shared, unless it has already. `map` needs that.
  Step borrow(int peer, std::uint64_t arena);
  /// The allocation of `peer`'s that holds the place. The latest stay mapped, until it frees one.
  std::shared_ptr<const Region> map(int peer, const ArenaPlace& place);
  /// The arena of a rank that is gone lasts as long as anyone holds it.
  void forget_lost();

 private:
  struct Lender {
    std::shared_ptr<SharedMemory> arena;
    std::uint64_t freed = 0;
    std::list<std::pair<std::uint64_t, std::shared_ptr<const Region>>> mapped;  // The latest first.
  };

  Task<> take(int peer, std::uint64_t arena);

  Network& network_;
  std::set<int> borrowers_;
  std::map<int, Lender> lenders_;
};

}  // namespace rondo::detail
