#pragma once
#include <rondo/runtime/base/environment.hpp>
#include <rondo/runtime/error.hpp>

#include <fmt/core.h>

// A launcher sets its variables together, so one without the others is an error.

namespace rondo::detail {

inline bool env_has(const char* name) { return env_text(name).has_value(); }

/// Throws unless `needed` is set, as it must be where `present` is.
inline void require_beside(const char* present, const char* needed) {
  if (env_has(needed)) return;
  throw Error(Code::invalid_argument, fmt::format("{} is set, but {} is not", present, needed));
}

}  // namespace rondo::detail
