#include <rondo/runtime/base/shared_library.hpp>
#include <rondo/runtime/error.hpp>

#include <dlfcn.h>

namespace rondo::detail {

void* load_library(const std::string& name, int flags, const std::string& who_needs_it,
                   const std::string& folder) {
  if (void* library = ::dlopen(name.c_str(), flags)) return library;
  const std::string reason = ::dlerror();
  // The wheel's spares, as seen from its programs and from its module.
  for (const char* place : {folder.c_str(), "$ORIGIN/rondo-spares", "$ORIGIN/bin/rondo-spares"}) {
    if (*place == 0) continue;
    if (void* library = ::dlopen((place + ("/" + name)).c_str(), flags)) return library;
  }
  throw Error(Code::system, who_needs_it + ": " + reason);
}

}  // namespace rondo::detail
