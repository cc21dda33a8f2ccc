#pragma once
#include <cstdlib>

#include "support/skip.hpp"

namespace rondo::test {

/// Skips the test unless ./x test has provided ONNX Runtime.
inline bool lacks_engine() {
  const bool is_there = HAS_ONNXRUNTIME && std::getenv("RONDO_ONNXRUNTIME") != nullptr;
  if (!is_there) skip("it needs a build with ONNX Runtime, and RONDO_ONNXRUNTIME; see ./x test");
  return !is_there;
}

}  // namespace rondo::test
