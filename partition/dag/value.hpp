#pragma once
#include <rondo/partition/dag/error.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

namespace rondo::dag {

using Dims = std::vector<std::int64_t>;

/// What a model takes or gives: a tensor of numbers in C order, a tensor of strings, or a sequence
/// of tensors. It never changes, and copies share the elements. A type is a name such as "float32",
/// "bool" or "string". Misuse throws `dag::Error` with `Code::invalid_argument`.
class Value {
 public:
  /// No numbers.
  Value() = default;
  /// A copy of `elements`.
  template <class T>
    requires std::is_arithmetic_v<T>
  Value(const std::vector<T>& elements, Dims shape) : Value(zeros(name_of<T>(), std::move(shape))) {
    check_count(elements.size());
    T* place = reinterpret_cast<T*>(const_cast<std::byte*>(bytes_.data()));
    for (const T element : elements) *place++ = element;
  }
  Value(std::vector<std::string> strings, Dims shape);

  static Value zeros(std::string type, Dims shape);
  /// Borrows `data`, which must stay as it is until `keeper` is let go of, on any thread.
  static Value view(std::string type, Dims shape, const void* data,
                    std::shared_ptr<const void> keeper);
  /// Tensors of one type, in any shapes.
  static Value sequence(std::string type, std::vector<Value> items);

  /// Throws `Code::bad_input`.
  static Value read_npy(const std::filesystem::path& path);
  /// Throws `Code::unsupported` for what NumPy has no type for, and `Code::system`.
  void write_npy(const std::filesystem::path& path) const;

  const std::string& type() const noexcept { return type_; }
  const Dims& shape() const noexcept { return shape_; }
  bool is_sequence() const noexcept { return is_sequence_; }
  /// These views last as long as any copy of the value.
  std::span<const std::byte> bytes() const noexcept { return bytes_; }
  template <class T>
  std::span<const T> values() const {
    check_type(name_of<T>());
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  std::span<const std::string> strings() const noexcept { return strings_; }
  std::span<const Value> items() const noexcept { return {items_, item_count_}; }

  /// The bytes of all that it holds.
  std::uint64_t size() const noexcept;
  /// Such as "float32[2, 3]".
  std::string description() const;

 private:
  template <class T>
  static std::string name_of() {
    if (std::is_same_v<T, bool>) return "bool";
    const char* kind = std::is_floating_point_v<T> ? "float" : std::is_signed_v<T> ? "int" : "uint";
    return kind + std::to_string(8 * sizeof(T));
  }
  void check_count(std::size_t count) const;
  void check_type(const std::string& type) const;

  std::string type_ = "float32";
  Dims shape_{0};
  std::span<const std::byte> bytes_;
  std::span<const std::string> strings_;
  const Value* items_ = nullptr;
  std::size_t item_count_ = 0;
  bool is_sequence_ = false;
  std::shared_ptr<const void> keeper_;
};

/// By name.
using Values = std::map<std::string, Value>;

/// What a model declares of an input or an output.
struct Port {
  std::string name;
  std::string type;                  ///< Empty if it is no tensor.
  Dims shape;                        ///< -1 for an open size. Empty if nothing is known.
  std::vector<std::string> symbols;  ///< The names of the open sizes, where they have any.
  bool has_default = false;          ///< It may be left out, as an optional one may too.
};

}  // namespace rondo::dag
