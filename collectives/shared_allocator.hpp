#pragma once
#include <cstddef>
#include <new>
#include <vector>

namespace rondo {
namespace detail {
void* allocate_shared(std::size_t bytes);
void free_shared(void* block, std::size_t bytes) noexcept;
}  // namespace detail

/// Gives memory that the other ranks of this node can read in place. A large collective whose
/// buffers are such on every member saves a copy; any other use is as with ordinary memory.
///
/// It works on any thread, with or without a rank. It deals in whole pages and gives them back to
/// the system at once, so it suits large buffers that last. A child of `fork` shares the memory and
/// does not get a copy. Throws `std::bad_alloc`, or `Code::system` if there is no shared memory.
template <class T>
struct SharedAllocator {
  using value_type = T;

  SharedAllocator() = default;
  template <class U>
  SharedAllocator(const SharedAllocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    if (count > ~std::size_t{0} / sizeof(T)) throw std::bad_array_new_length();
    return static_cast<T*>(detail::allocate_shared(count * sizeof(T)));
  }
  void deallocate(T* block, std::size_t count) noexcept {
    detail::free_shared(block, count * sizeof(T));
  }
  bool operator==(const SharedAllocator&) const = default;
};

/// A buffer in such memory.
template <class T>
using SharedVector = std::vector<T, SharedAllocator<T>>;

}  // namespace rondo
