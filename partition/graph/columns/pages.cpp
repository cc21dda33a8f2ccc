#include <rondo/partition/graph/columns/pages.hpp>
#include <rondo/runtime/base/region.hpp>
#include <rondo/runtime/error.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <bit>

namespace rondo::graph::detail {
namespace {

using rondo::detail::page_bytes;

std::size_t bytes_to_page(ByteView bytes) {
  return (0 - reinterpret_cast<std::uintptr_t>(bytes.data())) % page_bytes();
}

/// Gives the pages' new address, or null. The old one stays mapped, as its owner will free it.
void* move_away([[maybe_unused]] ByteView pages) {
#ifdef MREMAP_DONTUNMAP
  void* const start = const_cast<std::byte*>(pages.data());
  // This advice is refused for any memory but the process's own, and no other may join the result.
  if (::madvise(start, page_bytes(), MADV_FREE) != 0) return nullptr;
  void* const moved =
      ::mremap(start, pages.size(), pages.size(), MREMAP_MAYMOVE | MREMAP_DONTUNMAP, nullptr);
  if (moved != MAP_FAILED) return moved;
#endif
  return nullptr;
}

}  // namespace

void discard_pages(ByteView bytes) {
  const std::size_t page = page_bytes();
  const std::size_t lead = bytes_to_page(bytes);
  if (bytes.size() < lead + page) return;
  ::madvise(const_cast<std::byte*>(bytes.data()) + lead, (bytes.size() - lead) / page * page,
            MADV_DONTNEED);
}

PageRecycler::PageRecycler(std::uint64_t bytes, std::size_t places) {
  // Each stretch becomes a mapping, of which a process may have only some thousands.
  constexpr std::uint64_t kMostStretches = 1024;
  constexpr std::uint64_t kLeastStretch = std::uint64_t{1} << 20;
  const std::uint64_t stretch = std::bit_ceil(std::max(kLeastStretch, bytes / kMostStretches));
  // Each place holds up to one that is not yet, or no longer, needed.
  if (places * stretch <= 24 * kLeastStretch + bytes / 16) stretch_ = stretch;
}

PageRecycler::~PageRecycler() {
  for (void* const spare : spares_) ::munmap(spare, stretch_);
}

ByteView PageRecycler::take(ByteView used) {
  constexpr std::size_t kMostSpares = 8;
  if (stretch_ == 0) {
    discard_pages(used);
    return used.last(0);
  }
  while (used.size() >= bytes_to_page(used) + stretch_) {
    const ByteView pages = used.subspan(bytes_to_page(used), stretch_);
    used = used.subspan(bytes_to_page(used) + stretch_);
    if (void* const moved = spares_.size() < kMostSpares ? move_away(pages) : nullptr) {
      spares_.push_back(moved);
    } else {
      discard_pages(pages);
    }
  }
  return used;
}

void PageRecycler::supply(const Array& array, std::uint64_t offset, std::size_t size) {
  if (size == 0) return;
  if (stretch_ == 0) return void(claim(array, offset, size));
  const auto bytes = writable(array);
  const std::uint64_t end = std::min(offset + size, bytes.size() / stretch_ * stretch_);
  for (std::uint64_t at = offset / stretch_ * stretch_; at < end; at += stretch_) {
    void* const place = &bytes[at];
    if (!begun_.insert(reinterpret_cast<std::uintptr_t>(place)).second) continue;
    if (spares_.empty()) {
      claim(array, at, stretch_);
      continue;
    }
    if (::mremap(spares_.back(), stretch_, stretch_, MREMAP_MAYMOVE | MREMAP_FIXED, place) !=
        place) {
      // It may have unmapped the place before it failed.
      throw Error(Code::system, "there is no memory for the result; use more ranks");
    }
    spares_.pop_back();
  }
}

}  // namespace rondo::graph::detail
