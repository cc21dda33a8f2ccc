#include <rondo/partition/graph/columns/npy.hpp>
#include <rondo/partition/io/npy_header.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

namespace rondo::graph::detail {
namespace {

[[noreturn]] void refuse_npy(const std::string& why) { throw Error(Code::bad_input, why); }

NpyContents parse_npy_header(const File& file) {
  const auto parsed = io::NpyHeader::parse(file.head(io::NpyHeader::kMostBytes));
  const Shape& shape = parsed.shape;
  if (shape.empty()) refuse_npy("it holds one value, not rows");
  const NpyContents header{{DType::from_numpy(parsed.type), {shape.begin() + 1, shape.end()}},
                           shape.front(),
                           parsed.fortran_order,
                           parsed.big_endian,
                           parsed.offset};
  parsed.check_length(file.size(), header.format.bytes(header.rows), header.words());
  return header;
}

}  // namespace

std::string NpyContents::words() const { return fmt::format("{} x {}", rows, format.words()); }

NpyContents read_npy_header(const File& file) try {
  return parse_npy_header(file);
} catch (const std::runtime_error& failure) {
  if (rondo::detail::to_error(std::current_exception()).code() == Code::system) throw;
  throw Error(Code::bad_input, fmt::format("{}: {}", file.name(), failure.what()));
}

std::string npy_header(const RowFormat& format, std::int64_t rows) {
  return io::NpyHeader::text(format.type.numpy_name(), format.shape(rows));
}

Array map_npy(const File& file, bool writable) {
  const NpyContents header = read_npy_header(file);
  if (header.fortran_order || header.big_endian || header.offset % io::NpyHeader::kAlignment != 0) {
    refuse_npy(file.name() + " is not little-endian, aligned and in C order");
  }
  const std::shared_ptr<std::byte> pages = file.map(writable);
  return Array::view(header.format.type, header.format.shape(header.rows),
                     pages.get() + header.offset, pages);
}

}  // namespace rondo::graph::detail
