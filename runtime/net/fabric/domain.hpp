#pragma once
#include <rondo/runtime/net/fabric/library.hpp>
#include <rondo/runtime/net/reactor.hpp>

#include <rdma/fi_domain.h>

namespace rondo::detail {

/// A rank's use of one card: what all of its endpoints share.
struct FabricDomain {
  FabricDomain(Reactor& reactor, FabricOwned<fi_info> offer);

  const char* provider() const noexcept { return info->fabric_attr->prov_name; }
  bool demands(int memory_mode) const { return (info->domain_attr->mr_mode & memory_mode) != 0; }

  Reactor& reactor;
  FabricOwned<fi_info> info;
  /// Whether an endpoint may close, or lose its connection, while a read is half done.
  bool can_abandon_reads;
  FabricOwned<fid_fabric> fabric;
  FabricOwned<fid_domain> handle;
};

}  // namespace rondo::detail
