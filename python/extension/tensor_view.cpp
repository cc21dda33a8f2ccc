#include "tensor_view.hpp"

#include <fmt/core.h>

namespace rondo::python {
namespace {

namespace nb = nanobind;

/// As DLPack 1.2 lays it out.
struct ExchangeApi {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  std::array<void*, 4> unused;
  int (*view_of)(void* object, nb::dlpack::dltensor* view);
};

/// What is known of the type that was last looked at. Its references are kept for ever, or until
/// the next type's replace them.
struct TensorType {
  nb::handle type;
  nb::handle is_neg;  // Null unless it is a tensor's.
  nb::handle is_conj;
  bool is_wrapper = false;
  const ExchangeApi* api = nullptr;
};

const TensorType& tensor_type_of(nb::handle object) {
  static TensorType last;
  const nb::handle type = object.type();
  if (last.type.is(type)) return last;
  TensorType found{type};
  if (nb::hasattr(type, "__torch_dispatch__")) {
    const nb::object dispatch = type.attr("__torch_dispatch__");
    found.is_wrapper = !nb::getattr(dispatch, "__name__", nb::none())
                            .equal(nb::str("_disabled_torch_dispatch_impl"));
    found.is_neg = nb::getattr(type, "is_neg").release();
    found.is_conj = nb::getattr(type, "is_conj").release();
    const nb::object table = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (nb::isinstance<nb::capsule>(table)) {
      found.api = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(table).data());
    }
  }
  type.inc_ref();
  const TensorType old = std::exchange(last, found);
  for (const nb::handle reference : {old.type, old.is_neg, old.is_conj}) reference.dec_ref();
  return last;
}

}  // namespace

std::optional<nb::dlpack::dltensor> view_of_tensor(nb::handle object, const char* argument) {
  if (PyObject_CheckBuffer(object.ptr()) != 0) return std::nullopt;
  const TensorType type = tensor_type_of(object);
  if (!type.is_neg.is_valid()) return std::nullopt;
  const auto refuse = [&](const char* why) {
    throw nb::value_error(fmt::format("`{}` {}", argument, why).c_str());
  };
  if (type.is_wrapper) refuse("is a tensor subclass that may have no memory; pass a plain tensor");

  nb::dlpack::dltensor view;
  const bool is_viewed = type.api != nullptr && type.api->major_version == 1 &&
                         type.api->view_of != nullptr &&
                         type.api->view_of(object.ptr(), &view) == 0;
  PyErr_Clear();
  // PyTorch negates or conjugates a tensor by setting a flag, which DLPack does not pass on.
  const bool may_be_complex =
      !is_viewed || view.dtype.code == static_cast<std::uint8_t>(nb::dlpack::dtype_code::Complex);
  if (type.is_neg(object).is(Py_True)) refuse("is a negated view; call resolve_neg()");
  if (may_be_complex && type.is_conj(object).is(Py_True)) {
    refuse("is a conjugated view; call resolve_conj()");
  }
  return is_viewed ? std::optional(view) : std::nullopt;
}

}  // namespace rondo::python
