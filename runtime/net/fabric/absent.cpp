// Takes the place of this folder's other sources in a build without libfabric.
#include <rondo/runtime/net/fabric/fabric.hpp>

namespace rondo::detail {

std::unique_ptr<Fabric> open_fabric(Reactor& /*reactor*/, const FabricNeeds& /*needs*/) {
  throw Error(Code::invalid_argument,
              "this rondo was built without libfabric; install its headers (Debian: "
              "libfabric-dev) and build with -DRONDO_FABRIC=ON");
}

}  // namespace rondo::detail
