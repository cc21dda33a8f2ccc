#pragma once
#include <rondo/runtime/error.hpp>

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

// Between `rondo::Error` and Python's exceptions. Each of these needs the GIL.

namespace rondo::python {

/// Sets Python's current exception to a `rondo.Error`.
void raise_in_python(const Error& error);
/// Nothing for None. A `rondo.Error` keeps its code and ranks.
std::optional<Error> from_python(nanobind::handle exception);
/// Such as "KeyError: 'x'".
std::string describe(nanobind::handle exception);

}  // namespace rondo::python
