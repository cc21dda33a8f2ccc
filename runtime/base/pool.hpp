#pragma once
#include <array>
#include <cstddef>
#include <new>

namespace rondo::detail {

/// Keeps freed coroutine frames and messages for reuse, so that a warm rank does not allocate.
///
/// Each block is an allocation of its own, so one made outside any rank, or by another rank, can be
/// freed anywhere. Under AddressSanitizer nothing is kept, as that would hide use after free.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { trim(); }

  /// Frees all that is kept.
  void trim() noexcept {
    for (Shelf& shelf : shelves_) {
      while (shelf.top != nullptr) ::operator delete(shelf.take());
    }
  }

  [[gnu::always_inline]] static void* allocate(Pool* pool, std::size_t bytes) {
    const std::size_t index = (bytes - 1) / kStep;
    if (pool != nullptr && index < kShelves && pool->shelves_[index].top != nullptr) [[likely]] {
      return pool->shelves_[index].take();
    }
    return ::operator new((index + 1) * kStep);
  }

  [[gnu::always_inline]] static void release(Pool* pool, void* block, std::size_t bytes) noexcept {
    const std::size_t index = (bytes - 1) / kStep;
    if (kKeeps && pool != nullptr && index < kShelves &&
        pool->shelves_[index].count < kBlocksAShelf) [[likely]] {
      Shelf& shelf = pool->shelves_[index];
      shelf.top = ::new (block) Block{shelf.top};
      ++shelf.count;
      return;
    }
    ::operator delete(block);
  }

 private:
#if defined(__SANITIZE_ADDRESS__)
  static constexpr bool kKeeps = false;
#elif defined(__has_feature)
  static constexpr bool kKeeps = !__has_feature(address_sanitizer);
#else
  static constexpr bool kKeeps = true;
#endif
  static constexpr std::size_t kStep = 32;
  static constexpr std::size_t kShelves = 64;
  static constexpr std::size_t kBlocksAShelf = 4096;

  struct Block {
    Block* next;
  };
  struct Shelf {
    Block* top = nullptr;
    std::size_t count = 0;

    Block* take() noexcept {
      Block* block = top;
      top = block->next;
      --count;
      return block;
    }
  };
  std::array<Shelf, kShelves> shelves_{};
};

/// The pool of the rank that this thread is driving. It is the base of that rank's Loop.
/// It is defined once, in the library, so that a host and its shared libraries all see the same.
[[gnu::tls_model("initial-exec"), gnu::visibility("default")]]
extern constinit thread_local Pool* current_pool;

/// Gives a class, or the frames of a promise type, memory from the current rank's pool.
struct Pooled {
  // If g++ inlines only one of these two, it warns that they do not match.
  // NOLINTNEXTLINE(misc-new-delete-overloads): the sized form below is its match.
  [[gnu::always_inline]] static void* operator new(std::size_t bytes) {
    return Pool::allocate(current_pool, bytes);
  }
  [[gnu::always_inline]] static void operator delete(void* block, std::size_t bytes) noexcept {
    Pool::release(current_pool, block, bytes);
  }
  static void* operator new(std::size_t bytes, std::align_val_t alignment) {
    return ::operator new(bytes, alignment);
  }
  static void operator delete(void* block, std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

}  // namespace rondo::detail
