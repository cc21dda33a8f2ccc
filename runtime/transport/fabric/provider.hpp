#pragma once
#include <rondo/runtime/transport/fabric/fabric.hpp>
#include <rondo/runtime/transport/fabric/library.hpp>

namespace rondo::detail {

/// The best provider with reliable, ordered, tagged messages that FI_PROVIDER allows. One that
/// listens on IP addresses gets the rank's own if it can, and loopback just when that is loopback.
FabricOwned<fi_info> choose_provider(const FabricNeeds& needs);
FabricOwned<fi_info> copy_of_info(const fi_info* info);
bool is_shm(const fi_info& offer);

}  // namespace rondo::detail
