#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/runtime/base/bytes.hpp>

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace rondo::dag::detail {
namespace {

using rondo::detail::round_up;

constexpr std::size_t kAlignment = 64;
/// Less comes from malloc.
constexpr std::size_t kSmallestRange = 32 << 10;
constexpr std::size_t kSmallestRegion = 256 << 20;
/// Free pages that are kept beyond the peak, as they seldom lie just where the next block fits.
constexpr std::size_t kSlack = 2 << 20;

std::size_t in_pages(std::size_t bytes) { return round_up(bytes, ::getpagesize()); }

}  // namespace

void Ranges::add(std::uintptr_t from, std::uintptr_t to) {
  total_ += to - from;
  if (const auto next = ends_.extract(to)) to = next.mapped();
  const auto after = ends_.lower_bound(from);
  if (after != ends_.begin() && std::prev(after)->second == from) from = std::prev(after)->first;
  ends_[from] = to;
}

void Ranges::remove(std::uintptr_t from, std::uintptr_t to) {
  auto range = ends_.upper_bound(from);
  if (range != ends_.begin() && std::prev(range)->second > from) --range;
  while (range != ends_.end() && range->first < to) {
    const auto [start, end] = *range;
    range = ends_.erase(range);
    total_ -= std::min(end, to) - std::max(start, from);
    if (start < from) ends_[start] = from;
    if (end > to) ends_[to] = end;
  }
}

Arena& Arena::instance() {
  static Arena& one = *new Arena;  // Values may outlive any destructor.
  const auto unlock = [] { one.mutex_.unlock(); };
  [[maybe_unused]] static const int across_forks =
      ::pthread_atfork([] { one.mutex_.lock(); }, unlock, unlock);
  return one;
}

void* Arena::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > limit_ - in_use_ || bytes > SIZE_MAX / 2) throw std::bad_alloc();
  void* block = bytes < kSmallestRange
                    ? std::aligned_alloc(kAlignment, round_up(bytes + 1, kAlignment))
                    : take_pages(in_pages(bytes));
  if (block == nullptr) throw std::bad_alloc();
  sizes_[block] = bytes;
  in_use_ += bytes;
  peak_ = std::max(peak_, in_use_);
  keep_only(peak_ - in_use_ + kSlack);
  return block;
}

void* Arena::take_pages(std::size_t bytes) {
  const auto fits = [&](const auto& range) { return range.second - range.first >= bytes; };
  const Ranges& from = std::ranges::any_of(idle_.all(), fits) ? idle_ : free_;
  if (std::ranges::none_of(from.all(), fits)) {
    const std::size_t size = std::max(bytes, kSmallestRegion);
    void* region =
        ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (region == MAP_FAILED) return nullptr;
    ::madvise(region, size, MADV_NOHUGEPAGE);  // A huge page would hold what was given back.
    const auto start = reinterpret_cast<std::uintptr_t>(region);
    free_.add(start, start + size);
  }
  const std::uintptr_t start = std::ranges::find_if(from.all(), fits)->first;
  free_.remove(start, start + bytes);
  idle_.remove(start, start + bytes);
  return reinterpret_cast<void*>(start);
}

void Arena::keep_only(std::size_t idle_bytes) {
  while (idle_.total() > idle_bytes) {
    const auto [start, end] = *idle_.all().rbegin();
    const std::size_t bytes = std::min(end - start, in_pages(idle_.total() - idle_bytes));
    ::madvise(reinterpret_cast<void*>(end - bytes), bytes, MADV_DONTNEED);
    idle_.remove(end - bytes, end);
  }
}

void Arena::deallocate(void* block) noexcept {
  if (block == nullptr) return;
  const std::scoped_lock lock(mutex_);
  const std::size_t bytes = sizes_.extract(block).mapped();
  in_use_ -= bytes;
  if (bytes < kSmallestRange) return std::free(block);
  const auto start = reinterpret_cast<std::uintptr_t>(block);
  free_.add(start, start + in_pages(bytes));
  idle_.add(start, start + in_pages(bytes));
}

std::shared_ptr<std::byte> Arena::allocate_shared(std::size_t bytes) {
  return {static_cast<std::byte*>(allocate(bytes)), [this](void* block) { deallocate(block); }};
}

std::size_t Arena::in_use() const {
  const std::scoped_lock lock(mutex_);
  return in_use_;
}

std::size_t Arena::peak() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

void Arena::restart(std::size_t room) {
  const std::scoped_lock lock(mutex_);
  peak_ = in_use_;
  limit_ = in_use_ + std::min(room, SIZE_MAX - in_use_);
  keep_only(0);
}

}  // namespace rondo::dag::detail
