#pragma once
#include <rondo/runtime/base/bytes.hpp>

#include <array>
#include <optional>
#include <string>

// Keys, proofs and random bytes, from OpenSSL.

namespace rondo::detail {

using Key = std::array<unsigned char, 32>;

/// HMAC-SHA-256. `step` keeps the result of one use from passing for that of another.
Key sign(const Key& key, char step, Bytes first, Bytes second = {});
/// `context` keeps apart the keys that are made of one secret.
Key derive_key(std::string_view secret, std::string_view context);
/// In constant time.
bool same_bytes(Bytes a, Bytes b);
inline bool same_key(const Key& a, const Key& b) { return same_bytes(bytes_of(a), bytes_of(b)); }

void fill_randomly(MutableBytes bytes);
template <class Plain>
Plain random_value() {
  Plain value{};
  fill_randomly(mutable_bytes_of(value));
  return value;
}
std::string to_hex(const Key& key);
/// A random key, as that many hexadecimal digits.
inline std::string random_token() { return to_hex(random_value<Key>()); }
inline constexpr std::size_t kTokenLength = 2 * sizeof(Key);

// X25519, with public keys as `to_hex` gives them.

std::string public_key_of(const Key& private_key);
/// Nothing if that is no public key.
std::optional<Key> shared_key(const Key& private_key, const std::string& public_key);

/// Takes the reason for this thread's last failure in OpenSSL.
std::string openssl_reason();
/// Throws `Code::system`, as "OpenSSL cannot WHAT: reason", unless `has_worked`.
void check_openssl(bool has_worked, const char* what);

}  // namespace rondo::detail
