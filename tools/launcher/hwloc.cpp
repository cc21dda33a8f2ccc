#include <rondo/runtime/error.hpp>
#include <rondo/tools/launcher/binding.hpp>

#ifdef RONDO_HWLOC_LIBRARY
#include <rondo/runtime/base/shared_library.hpp>

#include <dlfcn.h>
#include <hwloc.h>

#include <algorithm>
#include <map>
#include <memory>
#include <string>

namespace rondo::detail {
namespace {

/// Loaded when it is needed, so that no other start of `rondo` pays for it, or needs it installed.
template <class Function>
Function* hwloc_function(const char* name) {
  static void* const library = load_library(RONDO_HWLOC_LIBRARY, RTLD_NOW | RTLD_GLOBAL,
                                            "--bind needs hwloc (Debian: libhwloc15)");
  void* function = ::dlsym(library, name);
  if (function == nullptr) throw Error(Code::system, std::string("hwloc has no ") + name);
  return reinterpret_cast<Function*>(function);
}
#define RONDO_HWLOC(name) hwloc_function<decltype(name)>(#name)

/// The nearest ancestor with memory of its own. Several NUMA nodes there, such as fast and slow
/// memory, make one domain.
const hwloc_obj* domain_above(const hwloc_obj* object) {
  while (object->memory_arity == 0 && object->parent != nullptr) object = object->parent;
  return object;
}

const hwloc_obj* core_above(const hwloc_obj* thread) {
  for (const hwloc_obj* object = thread; object != nullptr; object = object->parent) {
    if (object->type == HWLOC_OBJ_CORE) return object;
  }
  return thread;
}

}  // namespace

std::vector<NumaDomain> numa_domains(const Cpus& allowed) {
  hwloc_topology_t machine = nullptr;
  if (RONDO_HWLOC(hwloc_topology_init)(&machine) != 0) throw_errno("start hwloc");
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owned(
      machine, RONDO_HWLOC(hwloc_topology_destroy));
  if (RONDO_HWLOC(hwloc_topology_load)(machine) != 0) throw_errno("read the cores through hwloc");

  std::vector<NumaDomain> domains;
  std::map<const hwloc_obj*, std::size_t> places;
  const hwloc_obj* last_core = nullptr;  // Threads come in the order of the tree.
  const int depth = RONDO_HWLOC(hwloc_get_type_depth)(machine, HWLOC_OBJ_PU);
  for (const hwloc_obj* thread = RONDO_HWLOC(hwloc_get_obj_by_depth)(machine, depth, 0);
       thread != nullptr; thread = thread->next_cousin) {
    const auto cpu = static_cast<int>(thread->os_index);
    if (!std::ranges::binary_search(allowed, cpu)) continue;
    const auto [place, is_new] = places.emplace(domain_above(thread), domains.size());
    if (is_new) domains.emplace_back();
    NumaDomain& domain = domains[place->second];
    const hwloc_obj* core = core_above(thread);
    if (core != last_core || domain.empty()) domain.emplace_back();
    domain.back().push_back(cpu);
    last_core = core;
  }
  return domains;
}

}  // namespace rondo::detail

#else

std::vector<rondo::detail::NumaDomain> rondo::detail::numa_domains(const Cpus& /*allowed*/) {
  throw Error(Code::invalid_argument,
              "--bind needs hwloc, and this rondo was built without it (Debian: libhwloc-dev)");
}

#endif
