#pragma once
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>

namespace rondo::python {

/// The elements of a PyTorch tensor, through DLPack's table of C functions, which is ten times as
/// quick as `__dlpack__`. Nothing for any other object, or for a tensor that will not give them.
/// Raises ValueError, naming `argument`, for one whose memory is not its elements.
std::optional<nanobind::dlpack::dltensor> view_of_tensor(nanobind::handle object,
                                                         const char* argument);

}  // namespace rondo::python
