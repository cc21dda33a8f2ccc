#include "buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "tensor_view.hpp"

namespace rondo::python {
namespace {

[[noreturn]] void refuse_array(const char* argument, const char* why) {
  throw nb::value_error(fmt::format("`{}` {}", argument, why).c_str());
}

}  // namespace

Buffer::Buffer(nb::handle array, Use use, const char* argument) {
  if (take_common_buffer(array, use, argument)) return;
  const std::optional<nb::dlpack::dltensor> of_tensor = view_of_tensor(array, argument);
  if (of_tensor) tensor_ = nb::borrow(array);
  const nb::dlpack::dltensor view = of_tensor ? *of_tensor : import(array, use, argument);
  take_type(view.dtype, argument);
  std::int64_t elements = 1;
  bool is_dense = true;
  for (int axis = view.ndim; axis-- > 0; elements *= view.shape[axis]) {
    is_dense &= view.shape[axis] == 1 || view.strides == nullptr || view.strides[axis] == elements;
  }
  count_ = elements * lanes_;
  if (view.device.device_type != nb::device::cpu::value || (view.data == nullptr && count_ > 0)) {
    refuse_array(argument, "is not in the CPU's memory");
  }
  if (count_ == 0) return;
  data_ = static_cast<std::byte*>(view.data) + view.byte_offset;
  if (!is_dense) refuse_array(argument, "is not contiguous in C order; pass a contiguous copy");
  if (reinterpret_cast<std::uintptr_t>(data_) % size_of(type_) != 0) {
    refuse_array(argument, "is not aligned for its type; pass a copy");
  }
}

// DLPack takes longer than a small collective. It is left all that is unusual, or to be refused.
bool Buffer::take_common_buffer(nb::handle array, Use use, const char* argument) {
  if (PyObject_CheckBuffer(array.ptr()) == 0) return false;
  std::unique_ptr<Py_buffer, Release> buffer(new Py_buffer());
  const int flags = PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | (use == Use::write ? PyBUF_WRITABLE : 0);
  if (PyObject_GetBuffer(array.ptr(), buffer.get(), flags) != 0) {
    PyErr_Clear();
    return false;
  }
  const std::string_view format = buffer->format != nullptr ? buffer->format : "";
  if (format.size() != 1) return false;
  using Kind = nb::dlpack::dtype_code;
  for (const auto& [letters, kind] :
       {std::pair("efd", Kind::Float), {"bhilq", Kind::Int}, {"BHILQ", Kind::UInt}}) {
    if (std::strchr(letters, format[0]) == nullptr) continue;
    if (reinterpret_cast<std::uintptr_t>(buffer->buf) % buffer->itemsize != 0) return false;
    take_type({static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(8 * buffer->itemsize), 1},
              argument);
    count_ = buffer->len / buffer->itemsize;
    if (count_ > 0) data_ = buffer->buf;
    buffer_ = std::move(buffer);
    return true;
  }
  return false;
}

nb::dlpack::dltensor Buffer::import(nb::handle array, Use use, const char* argument) {
  if (nb::ndarray<> writable; use == Use::write && nb::try_cast(array, writable, false)) {
    array_ = nb::ndarray<nb::ro>(writable);
  } else if (nb::try_cast(array, array_, false) && array_.is_valid() && use == Use::write) {
    refuse_array(argument, "is read-only, but the call writes to it");
  }
  if (!array_.is_valid()) {
    const nb::object type = nb::getattr(array, "dtype", nb::none());
    const std::string of = type.is_none() ? "" : fmt::format(" of {}", nb::str(type).c_str());
    throw nb::type_error(
        fmt::format("`{}` must be an array of numbers in this machine's byte order, "
                    "with DLPack or the buffer protocol, not {}{}",
                    argument, nb::inst_name(array).c_str(), of)
            .c_str());
  }
  return {.data = const_cast<void*>(array_.data()),
          .device = {array_.device_type(), array_.device_id()},
          .ndim = static_cast<std::int32_t>(array_.ndim()),
          .dtype = array_.dtype(),
          .shape = const_cast<std::int64_t*>(array_.shape_ptr()),
          .strides = const_cast<std::int64_t*>(array_.stride_ptr())};
}

void Buffer::take_type(nb::dlpack::dtype type, const char* argument) {
  using Kind = nb::dlpack::dtype_code;
  if (type.lanes != 1 || type.bits % 8 != 0 || type.bits == 0) {
    refuse_array(argument, "has elements that are vectors, or fractions of a byte");
  }
  const auto kind = static_cast<Kind>(type.code);
  complex_ = kind == Kind::Complex;
  const std::size_t width = type.bits / 8;
  const auto pick = [&](ElementKind of) {
    type_ = detail::data_type_of(of, complex_ ? width / 2 : width);
  };
  if (kind == Kind::Int) pick(ElementKind::integer);
  if (kind == Kind::UInt) pick(ElementKind::unsigned_integer);
  if (kind == Kind::Float || complex_) pick(ElementKind::floating);
  if (kind == Kind::Bfloat) pick(ElementKind::bfloat);
  if (kind == Kind::Bool) pick(ElementKind::boolean);
  lanes_ = width / size_of(type_);
}

std::vector<std::size_t> Buffer::to_span(std::vector<std::size_t> counts) const {
  const std::size_t most = std::numeric_limits<std::size_t>::max() / lanes_;
  for (std::size_t& count : counts) count = std::min(count, most) * lanes_;
  return counts;
}

}  // namespace rondo::python
