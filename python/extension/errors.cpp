#include "errors.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace rondo::python {
namespace {

namespace nb = nanobind;

using namespace nb::literals;

nb::object class_named(const char* name) { return nb::module_::import_("rondo._error").attr(name); }

// Either side's text may quote a file name that is not UTF-8.
std::string encoded(nb::handle value) {
  return nb::bytes(nb::str(value).attr("encode")("utf-8", "backslashreplace")).c_str();
}
nb::object decoded(const char* text) {
  return nb::bytes(text).attr("decode")("utf-8", "backslashreplace");
}

}  // namespace

nb::object to_python(const std::optional<Error>& error) {
  if (!error) return nb::none();
  const nb::object code = class_named("Code")(static_cast<int>(error->code()));
  return class_named("Error")(decoded(error->what()), "code"_a = code, "ranks"_a = error->ranks(),
                              "operation"_a = error->operation());
}

void raise_in_python(const Error& error) {
  const nb::object raised = to_python(error);
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

std::optional<Error> from_python(nb::handle exception) {
  if (exception.is_none()) return std::nullopt;
  if (!nb::isinstance(exception, class_named("Error")))
    return Error(Code::failed, describe(exception));
  return Error(static_cast<Code>(nb::cast<int>(exception.attr("code").attr("value"))),
               encoded(exception), nb::cast<std::vector<int>>(exception.attr("ranks")),
               encoded(exception.attr("operation")));
}

std::string describe(nb::handle exception) {
  const std::string text = encoded(exception);
  return encoded(exception.type().attr("__name__")) + (text.empty() ? "" : ": " + text);
}

}  // namespace rondo::python
