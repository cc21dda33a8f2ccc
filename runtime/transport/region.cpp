#include <rondo/runtime/transport/region.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include <algorithm>

namespace rondo::detail {
namespace {

struct stat facts_of(const Descriptor& file) {
  struct stat facts{};
  if (::fstat(file.get(), &facts) != 0) throw_errno("look at shared memory");
  return facts;
}

}  // namespace

Region::Region(const Descriptor& file, std::size_t bytes, Access access) {
  const bool has_file = file.get() >= 0;
  id_ = has_file ? id_of(file) : reinterpret_cast<std::uintptr_t>(this);
  void* mapped =
      ::mmap(nullptr, bytes, access == Access::write ? PROT_READ | PROT_WRITE : PROT_READ,
             MAP_NORESERVE | (has_file ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS), file.get(), 0);
  if (mapped == MAP_FAILED) throw_errno("map shared memory");
  bytes_ = {static_cast<std::byte*>(mapped), bytes};
  ::madvise(mapped, bytes, MADV_DONTDUMP);  // A core dump would fill in every untouched page.
}

Region::~Region() { ::munmap(bytes_.data(), bytes_.size()); }

std::shared_ptr<Region> Region::create(std::size_t bytes) {
  Descriptor file(::memfd_create("rondo", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make shared memory");
  // Sealed, as a rank that touched a part that had been cut off would die of SIGBUS.
  if (::ftruncate(file.get(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) != 0) {
    throw_errno("size shared memory");
  }
  auto region = std::make_shared<Region>(file, bytes, Access::write);
  region->file_ = std::move(file);
  return region;
}

std::shared_ptr<Region> Region::create_private(std::size_t bytes) {
  return std::make_shared<Region>(Descriptor(), bytes, Access::write);
}

std::shared_ptr<Region> Region::open(const Descriptor& file, Access access) {
  return std::make_shared<Region>(file, facts_of(file).st_size, access);
}

std::uint64_t Region::id_of(const Descriptor& file) { return facts_of(file).st_ino; }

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
