#include <rondo/partition/graph/array.hpp>
#include <rondo/partition/graph/columns/format.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace rondo::graph {
namespace {

static_assert(std::endian::native == std::endian::little, "arrays are stored as they lie");

bool exists_in_numpy(DType type) {
  using Kind = DType::Kind;
  const auto sized = [&](unsigned least, unsigned most) {
    return std::has_single_bit(type.bytes) && type.bytes >= least && type.bytes <= most;
  };
  switch (type.kind) {
    case Kind::bfloat: return false;
    case Kind::floating: return sized(2, 16);
    case Kind::complex: return sized(8, 32);
    case Kind::text: return type.bytes > 0 && type.bytes % sizeof(char32_t) == 0;
    case Kind::opaque: return type.bytes > 0;
    default: return rondo::detail::data_type_of(type.kind, type.bytes) != DataType::bytes;
  }
}

}  // namespace

DType DType::from_numpy(std::string_view name) {
  std::uint16_t size = 0;
  if (name.size() > 2 && std::string_view("<|=").find(name[0]) != std::string_view::npos &&
      std::from_chars(&name[2], name.end(), size).ptr == name.end()) {
    const auto kind = static_cast<Kind>(name[1]);
    const DType type{kind, size * (kind == Kind::text ? 4U : 1U)};
    if (exists_in_numpy(type)) return type;
  }
  throw Error(Code::invalid_argument, fmt::format("'{}' is not a numeric type", name));
}

std::string DType::numpy_name() const {
  return fmt::format("{}{}{}", bytes == 1 || kind == Kind::opaque ? '|' : '<',
                     static_cast<char>(kind), kind == Kind::text ? bytes / 4 : bytes);
}

Array Array::view(DType type, Shape shape, const void* data, std::shared_ptr<const void> keeper) {
  if (shape.empty() || !exists_in_numpy(type)) {
    throw Error(Code::invalid_argument, "an array needs a dimension, and a type that exists");
  }
  const detail::RowFormat format{type, {shape.begin() + 1, shape.end()}};
  if (format.bytes(shape.front()) > 0 && data == nullptr) {
    throw Error(Code::invalid_argument, "an array that has elements needs their address");
  }
  Array array;
  array.type_ = type;
  array.shape_ = std::move(shape);
  array.row_bytes_ = format.bytes();
  array.data_ = static_cast<const std::byte*>(data);
  array.keeper_ = std::move(keeper);
  return array;
}

Array Array::adopt(DType type, Shape shape, void* data, std::shared_ptr<const void> keeper) {
  Array array = view(type, std::move(shape), data, std::move(keeper));
  array.moved_in_ = true;
  return array;
}

Array Array::slice(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count < 0 || count > rows() - first) {
    throw Error(Code::invalid_argument,
                fmt::format("an array of {} rows has no {} from row {} on", rows(), count, first));
  }
  Array part = *this;
  part.shape_.front() = count;
  part.data_ += first * row_bytes_;
  return part;
}

Array Array::operator[](std::int64_t row) const {
  const Array one = slice(row, 1);
  Array inner = view(type_, {shape_.begin() + 1, shape_.end()}, one.data_, keeper_);
  inner.moved_in_ = moved_in_;
  return inner;
}

void Array::fold(std::int64_t columns) {
  if (columns < 1 || rows() % columns != 0) {
    throw Error(Code::invalid_argument,
                fmt::format("{} values do not make rows of {}", rows(), columns));
  }
  shape_ = {rows() / columns, columns};
  row_bytes_ *= columns;
}

void Array::expect(DType type) const {
  if (type == type_) return;
  throw Error(Code::invalid_argument,
              fmt::format("the array holds {}, not {}", type_.numpy_name(), type.numpy_name()));
}

}  // namespace rondo::graph
