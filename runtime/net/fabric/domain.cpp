#include <rondo/runtime/net/fabric/domain.hpp>

#include <string_view>

namespace rondo::detail {

FabricDomain::FabricDomain(Reactor& reactor, FabricOwned<fi_info> offer)
    : reactor(reactor), info(std::move(offer)) {
  fabric = open_object<fid_fabric>("open the fabric", [&](auto made) {
    return libfabric().fabric(info->fabric_attr, made, nullptr);
  });
  handle = open_object<fid_domain>("open a domain", [&](auto made) {
    return fi_domain(fabric.get(), info.get(), made, nullptr);
  });
}

/// Before libfabric 1.18, these two providers then free the read twice.
bool FabricDomain::can_abandon_reads() const {
  const std::string_view name = provider();
  return info->fabric_attr->prov_version >= FI_VERSION(118, 0) ||
         !(name.starts_with("tcp") || name.starts_with("net"));
}

}  // namespace rondo::detail
