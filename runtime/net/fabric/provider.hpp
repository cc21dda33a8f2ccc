#pragma once
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/fabric/library.hpp>

namespace rondo::detail {

/// The best provider with reliable, ordered messages and RMA that FI_PROVIDER allows. One that
/// listens on IP addresses gets the rank's own if it can, and loopback just when that is loopback.
/// The ranks of a host are dealt out to its cards on that fabric.
FabricOwned<fi_info> choose_provider(const FabricNeeds& needs);

}  // namespace rondo::detail
