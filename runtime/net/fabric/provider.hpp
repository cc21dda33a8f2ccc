#pragma once
#include <rondo/runtime/net/fabric/fabric.hpp>
#include <rondo/runtime/net/fabric/library.hpp>

namespace rondo::detail {

/// The best provider with reliable, ordered, tagged messages that FI_PROVIDER allows. One that
/// listens on IP addresses gets the rank's own if it can, and loopback just when that is loopback.
FabricOwned<fi_info> choose_provider(const FabricNeeds& needs);
FabricOwned<fi_info> copy_of_info(const fi_info* info);

}  // namespace rondo::detail
