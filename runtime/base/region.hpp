#pragma once
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/base/descriptor.hpp>

#include <atomic>
#include <cstdint>
#include <memory>

namespace rondo::detail {

/// A stretch of a SharedMemory, mapped into this process.
class Region {
 public:
  enum class Access : std::uint8_t { read, write };

  /// With no file, it is zeros that only this process has.
  Region(const Descriptor& file, std::uint64_t offset, std::size_t bytes, Access access);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  MutableBytes bytes() const noexcept { return bytes_; }
  /// Gives back the whole pages between the two offsets, which are zeros again, for every rank.
  void discard(std::size_t from, std::size_t to) const noexcept;

 private:
  MutableBytes bytes_;
};

/// Memory that the ranks of one node can share. It starts as zeros, takes up room only where it is
/// touched, and goes when the last rank lets go of it and of its regions, however that rank ends.
class SharedMemory {
 public:
  static std::shared_ptr<SharedMemory> create(std::uint64_t bytes);
  /// One that cannot leave this process, needs no descriptor, and can be mapped only whole.
  static std::shared_ptr<SharedMemory> create_private(std::size_t bytes);
  explicit SharedMemory(Descriptor file);

  /// The same on every rank that has it, and no other living one's.
  std::uint64_t id() const noexcept { return id_; }
  const Descriptor& file() const noexcept { return file_; }
  /// `offset` is a multiple of the page size. Throws `Code::protocol` for what lies outside it.
  std::shared_ptr<Region> map(std::uint64_t offset, std::size_t bytes, Region::Access access) const;

 private:
  Descriptor file_;
  std::shared_ptr<Region> private_;
  std::uint64_t id_ = 0;
  std::uint64_t size_ = 0;
};

std::size_t page_bytes() noexcept;
/// For memory that is about to be written: one call for all its pages costs less than a fault for
/// each. It is only a hint, and changes no byte.
void prefault(MutableBytes bytes) noexcept;

/// From this size on, a transfer goes through memory whatever the caches do.
inline constexpr std::size_t kBulkBytes = std::size_t{8} << 20U;
/// For a piece of such a transfer: writes to memory without first fetching what it overwrites.
void copy_past_caches(Bytes from, std::byte* to) noexcept;

/// A counter in a region, which one rank raises and others wait for.
using Flag = std::atomic<std::uint64_t>;

inline bool has_reached(const Flag& flag, std::uint64_t value) noexcept {
  return flag.load(std::memory_order_acquire) >= value;
}

/// Orders a store before a later load. ThreadSanitizer refuses a plain fence.
inline void full_fence() noexcept {
#if defined(__SANITIZE_THREAD__)
  __sync_synchronize();
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace rondo::detail
