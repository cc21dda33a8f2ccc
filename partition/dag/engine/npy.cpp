#include <rondo/partition/dag/engine/arena.hpp>
#include <rondo/partition/dag/engine/element_types.hpp>
#include <rondo/partition/dag/engine/files.hpp>
#include <rondo/partition/io/npy_header.hpp>

#include <algorithm>

namespace rondo::dag {
namespace {

using namespace detail;

/// Reverses the axes of an array in Fortran's order, which puts it in C's.
void to_c_order(const Dims& shape, std::size_t width, std::span<std::byte> bytes) {
  const std::vector<std::byte> from(bytes.begin(), bytes.end());
  Dims index(shape.size());
  for (std::size_t at = 0; at < bytes.size(); at += width) {
    std::int64_t flat = 0;
    for (std::size_t axis = shape.size(); axis-- > 0;) flat = flat * shape[axis] + index[axis];
    std::memcpy(&bytes[at], &from[flat * width], width);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];)
      index[axis] = 0;
  }
}

Value read_array(std::ifstream& file, std::uint64_t file_bytes) {
  std::string start(std::min<std::uint64_t>(file_bytes, io::NpyHeader::kMostBytes), '\0');
  file.read(start.data(), std::ssize(start));
  const auto header = io::NpyHeader::parse(start);
  const std::string spelling = header.type.empty() ? "?" : header.type.substr(1);
  const auto* type = std::ranges::find(kElementTypes, spelling, &ElementType::numpy);
  if (type == kElementTypes.end() || type->bits == 0) {
    throw std::runtime_error("its elements are no numbers that ONNX has");
  }
  const std::size_t width = type->bits / 8;
  const std::uint64_t size = element_count(header.shape) * width;
  header.check_length(
      file_bytes, size,
      Value::view(std::string(type->name), header.shape, nullptr, {}).description());

  const std::shared_ptr<std::byte> block = Arena::instance().allocate_shared(size);
  const std::span bytes(block.get(), size);
  file.seekg(static_cast<std::streamoff>(header.offset));
  if (!file.read(reinterpret_cast<char*>(block.get()), std::ssize(bytes))) {
    throw std::runtime_error("it cannot be read to its end");
  }
  const std::size_t number = spelling[0] == 'c' ? width / 2 : width;
  for (std::size_t at = 0; header.big_endian && at < size; at += number) {
    std::ranges::reverse(bytes.subspan(at, number));
  }
  if (header.fortran_order) to_c_order(header.shape, width, bytes);
  return Value::view(std::string(type->name), header.shape, block.get(), block);
}

}  // namespace

Value Value::read_npy(const std::filesystem::path& path) {
  std::ifstream file = open_to_read(path);
  try {
    return read_array(file, std::filesystem::file_size(path));
  } catch (const std::runtime_error& error) {
    throw Error(Code::bad_input, fmt::format("{}: {}", path.string(), error.what()));
  }
}

void Value::write_npy(const std::filesystem::path& path) const {
  const ElementType& type = kElementTypes.at(element_type_named(type_));
  if (is_sequence_ || type.numpy.empty()) {
    throw Error(Code::unsupported,
                fmt::format("{} cannot hold {}", path.filename().string(), description()));
  }
  std::ofstream file(path, std::ios::binary);
  const bool has_order = type.bits > 8 && type.numpy[0] != 'V';
  file << io::NpyHeader::text((has_order ? "<" : "|") + std::string(type.numpy), shape_);
  file.write(reinterpret_cast<const char*>(bytes_.data()), std::ssize(bytes_));
  finish_writing(file, path);
}

}  // namespace rondo::dag
