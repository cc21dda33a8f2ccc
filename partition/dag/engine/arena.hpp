#pragma once
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace rondo::dag::detail {

/// Disjoint ranges of addresses. Neighbours are merged.
class Ranges {
 public:
  void add(std::uintptr_t from, std::uintptr_t to);
  /// Takes out whatever lies between the two.
  void remove(std::uintptr_t from, std::uintptr_t to);
  std::size_t total() const noexcept { return total_; }
  /// From each start to its end.
  const std::map<std::uintptr_t, std::uintptr_t>& all() const noexcept { return ends_; }

 private:
  std::map<std::uintptr_t, std::uintptr_t> ends_;
  std::size_t total_ = 0;
};

/// The memory of a process's tensors. Freed pages are used again, so that a batch causes no page
/// faults, but never so many are kept that the process holds much more than the peak of what is in
/// use. ONNX Runtime's own arena and malloc both hold up to twice that. Any thread may call it.
class Arena {
 public:
  static Arena& instance();

  /// Aligned to 64 bytes. Throws `std::bad_alloc`.
  void* allocate(std::size_t bytes);
  void deallocate(void* block) noexcept;
  std::shared_ptr<std::byte> allocate_shared(std::size_t bytes);

  /// The bytes that were asked for and are not freed.
  std::size_t in_use() const;
  /// The most that were in use since the last `restart`.
  std::size_t peak() const;
  /// Forgets the peak, gives all free pages back, and from now on refuses more than `room` bytes
  /// beyond those in use.
  void restart(std::size_t room = SIZE_MAX);

 private:
  void* take_pages(std::size_t bytes);
  void keep_only(std::size_t idle_bytes);

  mutable std::mutex mutex_;
  std::unordered_map<void*, std::size_t> sizes_;
  Ranges free_;
  Ranges idle_;  // What is free and has been touched.
  std::size_t in_use_ = 0;
  std::size_t peak_ = 0;
  std::size_t limit_ = SIZE_MAX;
};

}  // namespace rondo::dag::detail
