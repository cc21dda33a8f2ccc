#pragma once
#include <rondo/runtime/transport/region.hpp>

namespace rondo::detail {

/// The one region from which this process's SharedAllocator deals, or null before its first use. As
/// there is only one, a peer takes and maps it once, and a buffer is known by its offset.
const std::shared_ptr<Region>* shared_arena() noexcept;

}  // namespace rondo::detail
