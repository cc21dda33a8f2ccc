#pragma once
#include <rondo/runtime/detail/bytes.hpp>
#include <rondo/runtime/transport/descriptor.hpp>

#include <atomic>
#include <cstdint>
#include <memory>

namespace rondo::detail {

/// Memory that the ranks of one node can share. It starts as zeros, takes up room only where it is
/// touched, and goes when the last rank lets go of it, however that rank ends.
class Region {
 public:
  enum class Access : std::uint8_t { read, write };

  static std::shared_ptr<Region> create(std::size_t bytes);
  /// One that cannot leave this process, and so needs no descriptor.
  static std::shared_ptr<Region> create_private(std::size_t bytes);
  /// Maps the whole of another rank's.
  static std::shared_ptr<Region> open(const Descriptor& file, Access access);
  static std::uint64_t id_of(const Descriptor& file);

  Region(const Descriptor& file, std::size_t bytes, Access access);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  /// The same on every rank that has it, and no other living region's.
  std::uint64_t id() const noexcept { return id_; }
  MutableBytes bytes() const noexcept { return bytes_; }
  /// Only its maker has this, until `close_file`.
  const Descriptor& file() const noexcept { return file_; }
  void close_file() noexcept { file_ = {}; }

 private:
  Descriptor file_;
  MutableBytes bytes_;
  std::uint64_t id_;
};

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
