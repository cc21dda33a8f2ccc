#include <rondo/runtime/base/region.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>

namespace rondo::detail {

std::size_t page_bytes() noexcept { return ::sysconf(_SC_PAGESIZE); }

void prefault([[maybe_unused]] MutableBytes bytes) noexcept {
#ifdef MADV_POPULATE_WRITE
  if (bytes.size() < 4 * page_bytes()) return;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(bytes.data()) % page_bytes();
  ::madvise(bytes.data() - lead, lead + bytes.size(), MADV_POPULATE_WRITE);
#endif
}

Region::Region(const Descriptor& file, std::uint64_t offset, std::size_t bytes, Access access) {
  void* mapped =
      ::mmap(nullptr, bytes, access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ,
             MAP_NORESERVE | (file.get() >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS),
             file.get(), static_cast<off_t>(offset));
  if (mapped == MAP_FAILED) throw_errno("map shared memory");
  bytes_ = {static_cast<std::byte*>(mapped), bytes};
  ::madvise(mapped, bytes, MADV_DONTDUMP);  // A core dump would fill in every untouched page.
}

Region::~Region() { ::munmap(bytes_.data(), bytes_.size()); }

void Region::discard(std::size_t from, std::size_t to) const noexcept {
  from = round_up(from, page_bytes());
  to -= to % page_bytes();
  if (from < to) ::madvise(bytes_.data() + from, to - from, MADV_REMOVE);
}

SharedMemory::SharedMemory(Descriptor file) : file_(std::move(file)) {
  struct stat facts{};
  if (file_.get() >= 0 && ::fstat(file_.get(), &facts) != 0) throw_errno("look at shared memory");
  id_ = facts.st_ino;
  size_ = facts.st_size;
}

std::shared_ptr<SharedMemory> SharedMemory::create(std::uint64_t bytes) {
  Descriptor file(::memfd_create("rondo", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make shared memory");
  // Sealed, as a rank that touched a part that had been cut off would die of SIGBUS.
  if (::ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    throw_errno("size shared memory");
  }
  return std::make_shared<SharedMemory>(std::move(file));
}

std::shared_ptr<SharedMemory> SharedMemory::create_private(std::size_t bytes) {
  auto memory = std::make_shared<SharedMemory>(Descriptor());
  memory->private_ = std::make_shared<Region>(Descriptor(), 0, bytes, Region::Access::write);
  memory->id_ = reinterpret_cast<std::uintptr_t>(memory.get());
  memory->size_ = bytes;
  return memory;
}

std::shared_ptr<Region> SharedMemory::map(std::uint64_t offset, std::size_t bytes,
                                          Region::Access access) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw Error(Code::protocol, "the shared memory that was offered is too small");
  }
  return private_ ? private_ : std::make_shared<Region>(file_, offset, bytes, access);
}

void copy_past_caches(Bytes from, std::byte* to) noexcept {
  std::size_t done = 0;
#if defined(__SSE2__) && !defined(__SANITIZE_THREAD__)
  constexpr std::size_t kLineBytes = 64;
  done = std::min(from.size(), -reinterpret_cast<std::uintptr_t>(to) % kLineBytes);
  std::copy_n(from.data(), done, to);
  for (; done + kLineBytes <= from.size(); done += kLineBytes) {
    const auto* in = reinterpret_cast<const __m128i*>(from.data() + done);
    auto* out = reinterpret_cast<__m128i*>(to + done);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) _mm_stream_si128(out + i, _mm_loadu_si128(in + i));
  }
  _mm_sfence();  // Such stores are not ordered before a flag otherwise.
#endif
  std::copy(from.begin() + static_cast<std::ptrdiff_t>(done), from.end(), to + done);
}

}  // namespace rondo::detail
