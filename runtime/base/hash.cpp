#include <rondo/runtime/base/hash.hpp>

#include <sodium/crypto_shorthash.h>

#include <array>
#include <bit>

namespace rondo::detail {

std::uint64_t stable_hash(Bytes bytes) noexcept {
  constexpr std::array<unsigned char, crypto_shorthash_KEYBYTES> kKey{};
  std::array<unsigned char, crypto_shorthash_BYTES> hash{};
  crypto_shorthash(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                   kKey.data());
  return std::bit_cast<std::uint64_t>(hash);
}

}  // namespace rondo::detail
