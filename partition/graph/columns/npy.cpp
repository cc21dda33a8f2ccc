#include <rondo/partition/graph/columns/npy.hpp>
#include <rondo/partition/graph/columns/spelling.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <charconv>
#include <cstring>

namespace rondo::graph::detail {
namespace {

constexpr std::size_t kNpyAlignment = 64;

[[noreturn]] void refuse_npy(const std::string& why) { throw Error(Code::bad_input, why); }

/// What follows `key` in the header's dictionary.
std::string_view value_of(std::string_view fields, std::string_view key) {
  const std::size_t colon = fields.find(':', fields.find(key));
  const std::size_t start = fields.find_first_not_of(": ", colon);
  if (start == std::string_view::npos) refuse_npy(fmt::format("its header has no {}", key));
  return fields.substr(start);
}

Shape shape_in(std::string_view tuple) {
  const std::size_t close = tuple.find(')');
  if (!tuple.starts_with('(') || close == std::string_view::npos) refuse_npy("it has no shape");
  Shape shape;
  for (std::size_t at = 1; (at = tuple.find_first_not_of(", L", at)) < close;) {
    const auto [end, failure] = std::from_chars(&tuple[at], &tuple[close], shape.emplace_back());
    if (failure != std::errc()) {
      refuse_npy("no array can have the shape " + excerpt(tuple.substr(0, close + 1)));
    }
    at = end - tuple.data();
  }
  if (shape.empty()) refuse_npy("it holds one value, not rows");
  return shape;
}

NpyHeader parse_npy_header(const File& file) {
  constexpr std::size_t kMostHeaderBytes = std::size_t{1} << 16;
  const std::string start = file.head(12);
  if (start.starts_with("PK")) refuse_npy("it is an .npz archive; save the array with numpy.save");
  if (!start.starts_with(kNpyMagic)) refuse_npy("it is not a .npy file");
  if (start.size() < 12) refuse_npy("it is cut off in its header");
  if (start[6] < 1 || start[6] > 3) refuse_npy("it is of an unknown version of .npy");
  const std::size_t length_bytes = start[6] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, &start[8], length_bytes);
  NpyHeader header{.offset = 8 + length_bytes + length};
  if (header.offset > file.size()) refuse_npy("it is cut off in its header");
  if (length > kMostHeaderBytes) refuse_npy(fmt::format("its header claims {} bytes", length));

  const std::string fields = file.head(header.offset).substr(8 + length_bytes);
  const std::string_view quoted = value_of(fields, "descr");
  std::string type(quoted.substr(1, quoted.find(quoted[0], 1) - 1));
  if (quoted[0] == '[' || type == "|O") {
    refuse_npy("it holds records or Python objects; save a plain array of numbers");
  }
  header.big_endian = type.starts_with('>');
  if (header.big_endian) type[0] = '<';
  header.fortran_order = value_of(fields, "fortran_order").starts_with("True");
  const Shape shape = shape_in(value_of(fields, "shape"));
  header.format = {DType::from_numpy(type), {shape.begin() + 1, shape.end()}};
  header.rows = shape.front();

  const std::uint64_t needed = header.format.bytes(header.rows);
  if (const std::uint64_t found = file.size() - header.offset; found != needed) {
    refuse_npy(fmt::format("its header says {}, which is {} bytes, but {} follow; {}",
                           header.words(), needed, found,
                           found < needed ? "is it cut off?" : "save one array to a file"));
  }
  return header;
}

}  // namespace

std::string NpyHeader::words() const { return fmt::format("{} x {}", rows, format.words()); }

NpyHeader read_npy_header(const File& file) try {
  return parse_npy_header(file);
} catch (const Error& failure) {
  if (failure.code() == Code::system) throw;
  throw Error(Code::bad_input, fmt::format("{}: {}", file.name(), failure.what()));
}

std::string npy_header(const RowFormat& format, std::int64_t rows) {
  std::string shape = std::to_string(rows) + (format.inner.empty() ? "," : "");
  for (const std::int64_t extent : format.inner) shape += fmt::format(", {}", extent);
  std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}",
                                   format.type.numpy_name(), shape);

  // The magic, the version and the length of the fields come first.
  std::string header = std::string(kNpyMagic) + '\1' + '\0';
  const std::size_t unpadded = header.size() + 2 + fields.size() + 1;
  fields.append((kNpyAlignment - unpadded % kNpyAlignment) % kNpyAlignment, ' ').push_back('\n');
  header += static_cast<char>(fields.size() % 256);
  header += static_cast<char>(fields.size() / 256);
  return header + fields;
}

Array map_npy(const File& file, bool writable) {
  const NpyHeader header = read_npy_header(file);
  if (header.fortran_order || header.big_endian || header.offset % kNpyAlignment != 0) {
    refuse_npy(file.name() + " is not little-endian, aligned and in C order");
  }
  const std::shared_ptr<std::byte> pages = file.map(writable);
  return Array::view(header.format.type, header.format.shape(header.rows),
                     pages.get() + header.offset, pages);
}

}  // namespace rondo::graph::detail
