#pragma once
#include <rondo/partition/dag/error.hpp>

#include <onnxruntime_c_api.h>

#include <memory>

namespace rondo::dag::detail {

/// What a process has of ONNX Runtime. It lasts until the process ends.
struct Library {
  /// Throws `Code::unsupported` if it cannot be loaded.
  static const Library& instance();

  const OrtApi* api = nullptr;
  OrtEnv* environment = nullptr;
  OrtMemoryInfo* memory = nullptr;
  /// The `Arena`, as sessions see it.
  OrtAllocator* allocator = nullptr;
};

inline const OrtApi& ort() { return *Library::instance().api; }
/// Throws `Code::bad_input` with the message of `status`, if there is one.
void check(OrtStatus* status);

/// Calls `make`, whose last argument is where the result goes, and gives that result.
template <class T, class Make, class... Args>
T result_of(Make make, Args... args) {
  T result{};
  check(make(args..., &result));
  return result;
}

/// The same for an object that is to be given to `release` in the end.
template <class T, class Make, class... Args>
std::shared_ptr<T> object_of(void (*release)(T*), Make make, Args... args) {
  return {result_of<T*>(make, args...), release};
}

}  // namespace rondo::dag::detail
