#include <rondo/partition/graph/store/array.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <cstring>
#include <new>
#include <utility>

namespace rondo::graph::detail {

std::uint64_t Layout::bytes() const {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62;
  std::uint64_t total = type.bytes;
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(total, extent, &total) || total > kMostBytes) {
      throw Error(Code::invalid_argument,
                  fmt::format("an array of {} elements is too large to exist", extent));
    }
  }
  return total;
}

MemoryArray::MemoryArray(Layout layout)
    : layout_(std::move(layout)), data_(new(std::nothrow) std::byte[layout_.bytes()]) {
  if (!data_) {
    throw Error(
        Code::system,
        fmt::format("there is no memory for a part of {} bytes; use more ranks", layout_.bytes()));
  }
}

void MemoryArray::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  std::memcpy(data_.get() + offset, bytes.data(), bytes.size());
}

}  // namespace rondo::graph::detail
