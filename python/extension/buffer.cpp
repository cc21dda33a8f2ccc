#include "buffer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace rondo::python {
namespace {

[[noreturn]] void refuse_array(const char* argument, const char* why) {
  throw nb::value_error(fmt::format("`{}` {}", argument, why).c_str());
}

bool is_dense(const nb::ndarray<nb::ro>& array) {
  std::int64_t stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) != 1 && array.stride(axis) != stride) return array.size() == 0;
    stride *= static_cast<std::int64_t>(array.shape(axis));
  }
  return true;
}

/// PyTorch can negate or conjugate a tensor by setting a flag, which DLPack does not pass on.
void refuse_lazy_view(nb::handle array, const char* argument) {
  if (PyObject_CheckBuffer(array.ptr()) != 0 || PyCapsule_CheckExact(array.ptr())) return;
  const auto says = [&](const char* flag) {
    return nb::hasattr(array, flag) && nb::cast<bool>(array.attr(flag)());
  };
  if (says("is_neg")) refuse_array(argument, "is a negated view; call resolve_neg()");
  if (says("is_conj")) refuse_array(argument, "is a conjugated view; call resolve_conj()");
}

}  // namespace

Buffer::Buffer(nb::handle array, Use use, const char* argument) {
  refuse_lazy_view(array, argument);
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
  take_type(array_.dtype(), argument);
  data_ = const_cast<void*>(array_.data());
  count_ = array_.size() * lanes_;
  if (array_.device_type() != nb::device::cpu::value || (data_ == nullptr && count_ > 0)) {
    refuse_array(argument, "is not in the CPU's memory");
  }
  if (!is_dense(array_)) {
    refuse_array(argument, "is not contiguous in C order; pass a contiguous copy");
  }
  if (count_ > 0 && reinterpret_cast<std::uintptr_t>(data_) % size_of(type_) != 0) {
    refuse_array(argument, "is not aligned for its type; pass a copy");
  }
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
