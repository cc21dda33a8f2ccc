#include <rondo/collectives/shared_allocator.hpp>
#include <rondo/collectives/shm/arena.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

namespace rondo::detail {
namespace {

class Arena {
 public:
  /// Null before the first allocation. It is never destroyed, as a static vector may be freed
  /// later.
  static inline std::atomic<Arena*> made = nullptr;

  static Arena& get() {
    static Arena& one = *(made = new Arena);
    return one;
  }

  void* allocate(std::size_t bytes) {
    if (bytes / page_bytes() > most_pages_ || ::getpid() != owner_) throw std::bad_alloc();
    bytes = round_up(std::max<std::size_t>(bytes, 1), page_bytes());
    const std::scoped_lock lock(mutex_);
    try {
      std::shared_ptr<Region> region = memory->map(used_, bytes, Region::Access::write);
      std::byte* start = region->bytes().data();
      blocks_[start] = {std::exchange(used_, used_ + bytes), std::move(region)};
      return start;
    } catch (const Error&) {
      throw std::bad_alloc();
    }
  }

  void free(const std::byte* start) noexcept {
    if (::getpid() != owner_) return;  // In a child of `fork`, the pages are still the parent's.
    const std::scoped_lock lock(mutex_);
    const auto block = blocks_.extract(start);
    ++freed_;
    block.mapped().region->discard(0, block.mapped().region->bytes().size());
  }

  ArenaPlace find(const std::byte* buffer) {
    const std::scoped_lock lock(mutex_);
    const auto after = blocks_.upper_bound(buffer);
    if (after == blocks_.begin()) return {};
    const auto& [start, block] = *std::prev(after);
    const std::uint64_t size = block.region->bytes().size();
    const std::uint64_t offset =
        reinterpret_cast<std::uintptr_t>(buffer) - reinterpret_cast<std::uintptr_t>(start);
    if (offset >= size) return {};
    return {memory->id(), block.offset, size, offset, freed_};
  }

  /// Only what is allocated takes memory or addresses.
  const std::shared_ptr<SharedMemory> memory = SharedMemory::create(std::uint64_t{1} << 62U);

 private:
  struct Block {
    std::uint64_t offset = 0;
    std::shared_ptr<Region> region;
  };

  const std::size_t most_pages_ = ::sysconf(_SC_PHYS_PAGES);
  const pid_t owner_ = ::getpid();
  std::mutex mutex_;
  std::map<const std::byte*, Block> blocks_;
  std::uint64_t used_ = 0;
  std::uint64_t freed_ = 0;
};

}  // namespace

void* allocate_shared(std::size_t bytes) { return Arena::get().allocate(bytes); }

void free_shared(void* block, std::size_t /*bytes*/) noexcept {
  Arena::made.load()->free(static_cast<std::byte*>(block));
}

ArenaPlace find_in_arena(const std::byte* buffer) {
  Arena* arena = Arena::made;
  return arena != nullptr ? arena->find(buffer) : ArenaPlace();
}

void ArenaLoans::share_with(int peer) {
  if (borrowers_.insert(peer).second) network_.share(peer, Arena::get().memory);
}

void ArenaLoans::forget_lost() {
  std::erase_if(lenders_, [this](const auto& lender) { return network_.lost(lender.first); });
  std::erase_if(borrowers_, [this](int borrower) { return network_.lost(borrower); });
}

Step ArenaLoans::borrow(int peer, std::uint64_t arena) {
  if (lenders_.contains(peer)) return {};
  return take(peer, arena);
}

Task<> ArenaLoans::take(int peer, std::uint64_t arena) {
  std::shared_ptr<SharedMemory> memory = co_await network_.take(peer, arena);
  lenders_[peer].arena = std::move(memory);
}

std::shared_ptr<const Region> ArenaLoans::map(int peer, const ArenaPlace& place) {
  constexpr std::size_t kMostMapped = 64;
  Lender& lender = lenders_.at(peer);
  auto& mapped = lender.mapped;
  if (std::exchange(lender.freed, place.freed) != place.freed) mapped.clear();
  const auto known =
      std::ranges::find_if(mapped, [&](const auto& entry) { return entry.first == place.block; });
  if (known != mapped.end()) {
    mapped.splice(mapped.begin(), mapped, known);
    return mapped.front().second;
  }
  rlimit addresses{};
  ::getrlimit(RLIMIT_AS, &addresses);
  mapped.resize(std::min(mapped.size(), addresses.rlim_cur == RLIM_INFINITY ? kMostMapped : 1));
  mapped.emplace_front(place.block,
                       lender.arena->map(place.block, place.block_bytes, Region::Access::read));
  return mapped.front().second;
}

}  // namespace rondo::detail
