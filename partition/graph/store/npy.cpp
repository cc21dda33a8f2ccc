#include <rondo/partition/graph/store/npy.hpp>

#include <fmt/core.h>

#include <bit>

namespace rondo::graph::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are written as they lie");

std::string header_of(const Layout& layout) {
  std::string shape;
  for (const std::int64_t extent : layout.shape) {
    shape += fmt::format("{}{}", shape.empty() ? "" : ", ", extent);
  }
  if (layout.shape.size() == 1) shape += ',';
  std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                   numpy_name(layout.type), shape);

  // The magic, the version and the length of the fields come first. The elements start at a
  // multiple of 64 bytes, so that a mapping of them is aligned.
  std::string header("\x93NUMPY\x01\x00", 8);
  const std::size_t unpadded = header.size() + 2 + fields.size() + 1;
  fields.append((64 - unpadded % 64) % 64, ' ').push_back('\n');
  header += static_cast<char>(fields.size() % 256);
  header += static_cast<char>(fields.size() / 256);
  return header + fields;
}

}  // namespace

std::string numpy_name(ElementType type) {
  const std::size_t unit = type.kind == ElementType::Kind::text ? sizeof(char32_t) : 1;
  return fmt::format("<{}{}", static_cast<char>(type.kind), type.bytes / unit);
}

NpyWriter::NpyWriter(const std::filesystem::path& path, const Layout& layout)
    : file_(File::create(path)) {
  const std::string header = header_of(layout);
  header_bytes_ = header.size();
  file_.reserve(header_bytes_ + layout.bytes());
  file_.write(0, std::as_bytes(std::span(header)));
}

void NpyWriter::write(std::uint64_t offset, std::span<const std::byte> bytes) {
  file_.write(header_bytes_ + offset, bytes);
  file_.start_sync(header_bytes_ + offset, bytes.size());
}

}  // namespace rondo::graph::detail
