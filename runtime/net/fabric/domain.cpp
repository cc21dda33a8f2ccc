#include <rondo/runtime/net/fabric/domain.hpp>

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

}  // namespace rondo::detail
