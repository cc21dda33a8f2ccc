#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/runtime/base/region.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

namespace rondo::graph::detail {

std::uint64_t RowFormat::bytes(std::int64_t rows) const {
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 62;
  std::uint64_t total = type.bytes;
  const auto times = [&](std::int64_t extent) {
    if (extent < 0 || __builtin_mul_overflow(total, extent, &total) || total > kMostBytes) {
      throw Error(Code::invalid_argument,
                  fmt::format("no array can have {} rows of {}", rows, words()));
    }
  };
  for (const std::int64_t extent : inner) times(extent);
  times(rows);
  return total;
}

Shape RowFormat::shape(std::int64_t rows) const {
  Shape all(inner.size() + 1, rows);
  std::copy(inner.begin(), inner.end(), all.begin() + 1);
  return all;
}

std::string RowFormat::words() const {
  std::string text;
  for (const std::int64_t extent : inner) text += fmt::format("{} x ", extent);
  return text + type.numpy_name();
}

RowFormat format_of(const Array& array) {
  return {array.type(), {array.shape().begin() + 1, array.shape().end()}};
}

Array allocate(const RowFormat& format, std::int64_t rows) {
  // The pages of a mapping go back to the system when it is freed; those of the heap may not.
  constexpr std::size_t kLeastMapped = std::size_t{1} << 20;
  const std::size_t bytes = format.bytes(rows);
  if (bytes < kLeastMapped) {
    const std::shared_ptr<std::byte[]> heap(new std::byte[bytes]);
    return Array::adopt(format.type, format.shape(rows), heap.get(), heap);
  }
  void* const pages =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    throw Error(Code::system,
                fmt::format("there is no memory for an array of {} bytes; use more ranks", bytes));
  }
  const std::shared_ptr<void> keeper(pages, [bytes](void* start) { ::munmap(start, bytes); });
  return Array::adopt(format.type, format.shape(rows), pages, keeper);
}

std::byte* claim(const Array& array, std::uint64_t offset, std::size_t size) {
  std::byte* const start = writable(array).data() + offset;
  rondo::detail::prefault({start, size});
  return start;
}

std::string fingerprint(ByteView bytes) {
  return fmt::format("#{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

}  // namespace rondo::graph::detail
