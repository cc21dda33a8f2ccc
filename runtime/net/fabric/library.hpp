#pragma once
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>

namespace rondo::detail {

/// The exported functions of libfabric that rondo calls. All others are inline, and go through the
/// tables of the objects that these make.
struct Libfabric {
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
};

/// Loads the library on the first call, as merely linking it would slow every program's start. It
/// stays loaded. Tests replace entries, to stand between rondo and a provider.
Libfabric& libfabric();

/// Throws `Code::system`, as "libfabric cannot WHAT: reason", if `result` is an error.
void check_fabric(long result, const char* what);

/// False before Linux 5.13, where a child of `fork` either lacks the pages that a card has pinned,
/// or takes them from under it.
bool pinning_survives_fork();

struct FabricRelease {
  void operator()(fi_info* info) const { libfabric().freeinfo(info); }
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class Object>
using FabricOwned = std::unique_ptr<Object, FabricRelease>;

/// Has `open` fill in a pointer, and owns what it made.
template <class Object>
FabricOwned<Object> open_object(const char* what, auto open) {
  Object* object = nullptr;
  check_fabric(open(&object), what);
  return FabricOwned<Object>(object);
}

}  // namespace rondo::detail
