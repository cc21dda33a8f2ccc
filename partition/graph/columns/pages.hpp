#pragma once
#include <rondo/partition/graph/columns/format.hpp>

#include <unordered_set>

namespace rondo::graph::detail {

/// Passes the pages of input that has been sent on to the result, a stretch at a time.
///
/// Freeing one page and getting another, zeroed, costs as much as partitioning the rows in it. So
/// the kernel is asked to move them. Where it will not, they are freed. One thread may use it.
class PageRecycler {
 public:
  /// One that only frees.
  PageRecycler() = default;
  /// For about that many bytes of result, which are read and written at that many places at once.
  PageRecycler(std::uint64_t bytes, std::size_t places);
  PageRecycler(const PageRecycler&) = delete;
  PageRecycler& operator=(const PageRecycler&) = delete;
  ~PageRecycler();

  /// Takes pages from the start of `used`, which then read as zeros. Gives the rest, which is too
  /// short as yet.
  ByteView take(ByteView used);
  /// Must come before each write to an array from `allocate`.
  void supply(const Array& array, std::uint64_t offset, std::size_t size);

 private:
  std::size_t stretch_ = 0;
  std::vector<void*> spares_;
  /// The addresses of the stretches that have been written to.
  std::unordered_set<std::uintptr_t> begun_;
};

/// Hands back the pages that lie wholly within `bytes`.
void discard_pages(ByteView bytes);

}  // namespace rondo::graph::detail
