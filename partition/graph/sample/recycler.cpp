#include <rondo/partition/graph/sample/recycler.hpp>

#include <sys/mman.h>

#include <bit>

namespace rondo::graph::detail {

Array allocate_huge(const RowFormat& format, std::int64_t rows) {
  constexpr std::size_t kLeastHuge = std::size_t{8} << 20U;
  Array array = allocate(format, rows);
  const auto bytes = writable(array);
  if (bytes.size() >= kLeastHuge) ::madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
  return array;
}

Array ArrayRecycler::make(const RowFormat& format, std::int64_t rows) {
  constexpr std::size_t kLeastKept = std::size_t{128} << 10U;
  constexpr std::size_t kSpares = 4;
  const std::size_t bytes = format.bytes(rows);
  if (bytes < kLeastKept) return allocate(format, rows);

  const std::size_t order = std::bit_width(bytes - 1);
  Array block;
  if (const std::scoped_lock lock(mutex_); !spares_[order].empty()) {
    block = std::move(spares_[order].back());
    spares_[order].pop_back();
  }
  if (block.rows() == 0) {
    block = allocate_huge({DType::of<std::uint8_t>(), {}}, std::int64_t{1} << order);
  }
  const auto give_back = [recycler = weak_from_this(), block, order](const void* /*start*/) {
    const std::shared_ptr<ArrayRecycler> self = recycler.lock();
    if (!self) return;
    const std::scoped_lock lock(self->mutex_);
    if (self->spares_[order].size() < kSpares) self->spares_[order].push_back(block);
  };
  const void* const start = block.bytes().data();
  return Array::view(format.type, format.shape(rows), start, {start, give_back});
}

}  // namespace rondo::graph::detail
