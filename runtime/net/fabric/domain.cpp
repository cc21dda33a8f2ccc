#include <rondo/runtime/net/fabric/domain.hpp>

#include <string_view>

namespace rondo::detail {
namespace {

/// Before libfabric 1.18, these two providers do so when a half-done read is abandoned.
bool frees_reads_twice(const fi_fabric_attr& fabric) {
  const std::string_view name = fabric.prov_name;
  return fabric.prov_version < FI_VERSION(118, 0) &&
         (name.starts_with("tcp") || name.starts_with("net"));
}

}  // namespace

FabricDomain::FabricDomain(Reactor& reactor, FabricOwned<fi_info> offer)
    : reactor(reactor),
      info(std::move(offer)),
      can_abandon_reads(!frees_reads_twice(*info->fabric_attr)) {
  fabric = open_object<fid_fabric>("open the fabric", [&](auto made) {
    return libfabric().fabric(info->fabric_attr, made, nullptr);
  });
  handle = open_object<fid_domain>("open a domain", [&](auto made) {
    return fi_domain(fabric.get(), info.get(), made, nullptr);
  });
}

}  // namespace rondo::detail
