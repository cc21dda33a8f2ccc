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
  fi_av_attr table{.type = info->domain_attr->av_type};
  peers = open_object<fid_av>("make an address vector", [&](auto made) {
    return fi_av_open(handle.get(), &table, made, nullptr);
  });
}

fi_addr_t FabricDomain::add_peer(FabricAddress address) const {
  address.back() = '\0';
  fi_addr_t peer = FI_ADDR_NOTAVAIL;
  const int added = fi_av_insert(peers.get(), address.data(), 1, &peer, 0, nullptr);
  check_fabric(added == 0 ? -FI_EADDRNOTAVAIL : added, "use a peer's address");
  return peer;
}

}  // namespace rondo::detail
