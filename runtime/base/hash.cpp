#include <rondo/runtime/base/hash.hpp>

#include <xxhash.h>

namespace rondo::detail {

std::uint64_t stable_hash(Bytes bytes) noexcept { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace rondo::detail
