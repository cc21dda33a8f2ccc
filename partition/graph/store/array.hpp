#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace rondo::graph::detail {

/// The type of an array's elements, in NumPy's terms.
struct ElementType {
  /// The values are NumPy's letters. Text is UTF-32, padded with zeros.
  enum class Kind : char { integer = 'i', unsigned_integer = 'u', text = 'U' };

  Kind kind = Kind::integer;
  std::size_t bytes = sizeof(std::int64_t);
};

/// What an array holds. Its elements lie row after row.
struct Layout {
  ElementType type;
  std::vector<std::int64_t> shape;

  /// Throws `Code::invalid_argument` if no file or memory could hold that many.
  std::uint64_t bytes() const;
};

/// The final place of one array of a part, which is filled in any order. Calls may block.
class ArrayWriter {
 public:
  virtual ~ArrayWriter() = default;
  /// `offset` counts bytes from the first element.
  virtual void write(std::uint64_t offset, std::span<const std::byte> bytes) = 0;
  /// Called once, after the last write.
  virtual void finish() = 0;
};

/// An array in memory, whose bytes are unset until they are written.
class MemoryArray final : public ArrayWriter {
 public:
  explicit MemoryArray(Layout layout);

  const Layout& layout() const noexcept { return layout_; }
  const std::byte* data() const noexcept { return data_.get(); }
  void write(std::uint64_t offset, std::span<const std::byte> bytes) override;
  void finish() override {}

 private:
  Layout layout_;
  std::unique_ptr<std::byte[]> data_;
};

}  // namespace rondo::graph::detail
