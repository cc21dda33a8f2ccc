#pragma once
#include <rondo/collectives/any_span.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <vector>

namespace rondo::python {

namespace nb = nanobind;

/// The elements of a Python array, where they lie. It keeps them alive, so it must be made and
/// destroyed with the GIL.
class Buffer {
 public:
  enum class Use : std::uint8_t { read, write };

  Buffer() = default;
  /// Takes anything with DLPack or the buffer protocol. Raises TypeError or ValueError, naming
  /// `argument`, for what cannot be used as it is.
  Buffer(nb::handle array, Use use, const char* argument);

  AnySpan span() const { return {data_, count_, type_}; }
  bool is_complex() const noexcept { return complex_; }

  /// A complex number travels as two floats, and an element of a type that rondo cannot reduce as
  /// its bytes. These two turn the array's counts into the span's, and back.
  std::vector<std::size_t> to_span(std::vector<std::size_t> counts) const;
  std::size_t from_span(std::size_t count) const noexcept { return count / lanes_; }

 private:
  struct Release {
    void operator()(Py_buffer* buffer) const noexcept {
      PyBuffer_Release(buffer);
      delete buffer;
    }
  };

  void take_type(nb::dlpack::dtype type, const char* argument);

  bool take_common_buffer(nb::handle array, Use use, const char* argument);
  nb::dlpack::dltensor import(nb::handle array, Use use, const char* argument);

  // One of these keeps the elements alive.
  nb::object tensor_;
  std::unique_ptr<Py_buffer, Release> buffer_;
  nb::ndarray<nb::ro> array_;
  void* data_ = nullptr;
  std::size_t count_ = 0;
  std::size_t lanes_ = 1;
  DataType type_ = DataType::bytes;
  bool complex_ = false;
};

}  // namespace rondo::python
