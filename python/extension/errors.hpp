#pragma once
#include <rondo/runtime/error.hpp>

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

// Between `rondo::Error` and Python's exceptions. All but the last need the GIL.

namespace rondo::python {

/// Sets Python's current exception to a `rondo.Error`.
void raise_in_python(const Error& error);
/// None for nothing.
nanobind::object to_python(const std::optional<Error>& error);
/// Nothing for None. A `rondo.Error` keeps its code and ranks.
std::optional<Error> from_python(nanobind::handle exception);
/// Such as "KeyError: 'x'".
std::string describe(nanobind::handle exception);

/// For a thread without the GIL. What Python raises becomes an Error, after the words `failure`.
template <class Use>
void with_gil(const char* failure, const char* operation, const Use& use) {
  const nanobind::gil_scoped_acquire gil;
  try {
    use();
  } catch (const nanobind::python_error& error) {
    throw Error(Code::failed, std::string(failure) + ": " + describe(error.value()), {}, operation);
  }
}

}  // namespace rondo::python
