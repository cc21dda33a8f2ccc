#include <rondo/collectives/detail/arena.hpp>
#include <rondo/collectives/shared_allocator.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace rondo::detail {
namespace {

std::atomic<const std::shared_ptr<Region>*> published_arena = nullptr;

class Arena {
 public:
  Arena() { published_arena.store(&region_, std::memory_order_release); }

  void* allocate(std::size_t bytes) {
    if (bytes > region_->bytes().size() || ::getpid() != owner_) throw std::bad_alloc();
    bytes = in_pages(bytes);
    const std::scoped_lock lock(mutex_);
    const auto gap = std::ranges::find_if(gaps_, [&](const auto& g) { return g.second >= bytes; });
    if (gap == gaps_.end()) throw std::bad_alloc();
    gap->second -= bytes;
    std::byte* block = gap->first + gap->second;
    if (gap->second == 0) gaps_.erase(gap);
    return block;
  }

  void free(std::byte* block, std::size_t bytes) noexcept {
    if (::getpid() != owner_) return;  // In a child of `fork`, the pages are still the parent's.
    bytes = in_pages(bytes);
    ::madvise(block, bytes, MADV_REMOVE);
    const std::scoped_lock lock(mutex_);
    auto gap = gaps_.emplace(block, bytes).first;
    if (gap != gaps_.begin()) join_with_next(std::prev(gap));
    join_with_next(std::prev(gaps_.upper_bound(block)));
  }

 private:
  using Gaps = std::map<std::byte*, std::size_t>;

  std::size_t in_pages(std::size_t bytes) const {
    return round_up(std::max<std::size_t>(bytes, 1), page_);
  }

  void join_with_next(Gaps::iterator gap) {
    const auto next = std::next(gap);
    if (next == gaps_.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps_.erase(next);
  }

  /// Only addresses are set aside, but each peer needs as many again.
  static constexpr std::size_t kLargest = std::size_t{256} << 30U;

  const pid_t owner_ = ::getpid();
  const std::size_t page_ = ::sysconf(_SC_PAGESIZE);
  const std::shared_ptr<Region> region_ =
      Region::create(std::min<std::size_t>(kLargest, page_* ::sysconf(_SC_PHYS_PAGES)));
  std::mutex mutex_;
  Gaps gaps_{{region_->bytes().data(), region_->bytes().size()}};
};

Arena& arena() {
  static Arena& one = *new Arena;  // Never destroyed, as a static vector may be freed later.
  return one;
}

}  // namespace

const std::shared_ptr<Region>* shared_arena() noexcept {
  return published_arena.load(std::memory_order_acquire);
}

void* allocate_shared(std::size_t bytes) { return arena().allocate(bytes); }

void free_shared(void* block, std::size_t bytes) noexcept {
  arena().free(static_cast<std::byte*>(block), bytes);
}

}  // namespace rondo::detail
