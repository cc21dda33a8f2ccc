#pragma once
#include <rondo/runtime/base/data_type.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace rondo::graph {

/// The type of an array's elements, in NumPy's terms. Numbers are little-endian, and bfloat16 is
/// `opaque`.
struct DType {
  using Kind = ElementKind;

  Kind kind = Kind::integer;
  std::uint32_t bytes = sizeof(std::int64_t);

  /// The type of a C++ number.
  template <class T>
    requires std::is_arithmetic_v<T>
  static constexpr DType of() {
    return {rondo::detail::kind_of<T>(), sizeof(T)};
  }
  /// From a spelling such as "<f4" or "|u1". Throws `Code::invalid_argument` for any other type.
  static DType from_numpy(std::string_view name);
  /// The reverse.
  std::string numpy_name() const;

  bool is_integer() const { return kind == Kind::integer || kind == Kind::unsigned_integer; }
  bool operator==(const DType&) const = default;
};

/// The extent of each dimension. The first counts the rows.
using Shape = std::vector<std::int64_t>;

namespace detail {
class HeldColumn;
}  // namespace detail

/// Rows of elements of one type, in C order. Copies and slices share the elements, and keep them
/// alive. A shape or a row that makes no sense throws `Code::invalid_argument`.
class Array {
 public:
  /// No rows of int64.
  Array() = default;
  /// Takes over `values`, as `adopt` does: one a row, or `columns` a row.
  template <class T>
  Array(std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    *this = adopt(DType::of<T>(), {std::ssize(*kept)}, kept->data(), kept);
  }
  template <class T>
  Array(std::vector<T> values, std::int64_t columns) : Array(std::move(values)) {
    fold(columns);
  }

  /// Borrows `data`, which must be aligned for its type, and never writes to it. It must stay as it
  /// is until the last copy of the array is gone, which lets go of `keeper`, on any thread.
  static Array view(DType type, Shape shape, const void* data,
                    std::shared_ptr<const void> keeper = {});
  /// The same for heap memory that is moved in. If nothing but its input holds `keeper`, a
  /// partitioning hands the pages back to the system as it uses them, which wipes them.
  static Array adopt(DType type, Shape shape, void* data, std::shared_ptr<const void> keeper);

  DType type() const noexcept { return type_; }
  const Shape& shape() const noexcept { return shape_; }
  std::int64_t rows() const noexcept { return shape_.empty() ? 0 : shape_.front(); }
  std::size_t row_bytes() const noexcept { return row_bytes_; }
  /// These two views last as long as any copy or slice of the array.
  std::span<const std::byte> bytes() const noexcept { return {data_, rows() * row_bytes_}; }
  /// All elements, row after row. Throws `Code::invalid_argument` if they are not of type T.
  template <class T>
  std::span<const T> values() const {
    expect(DType::of<T>());
    return {reinterpret_cast<const T*>(data_), bytes().size() / sizeof(T)};
  }

  /// `count` rows from `first` on.
  Array slice(std::int64_t first, std::int64_t count) const;
  /// One row of an array of several dimensions, with one fewer: the sources of a 2 x E array.
  Array operator[](std::int64_t row) const;

 private:
  friend class detail::HeldColumn;
  void fold(std::int64_t columns);
  void expect(DType type) const;

  DType type_;
  Shape shape_{0};
  std::size_t row_bytes_ = sizeof(std::int64_t);
  const std::byte* data_ = nullptr;
  std::shared_ptr<const void> keeper_;
  bool moved_in_ = false;
};

}  // namespace rondo::graph
