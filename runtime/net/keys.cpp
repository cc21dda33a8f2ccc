#include <rondo/runtime/error.hpp>
#include <rondo/runtime/net/keys.hpp>

#include <fmt/core.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <memory>

namespace rondo::detail {
namespace {

using OwnedKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

OwnedKey private_half(const Key& key) {
  OwnedKey made(EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, key.data(), key.size()),
                EVP_PKEY_free);
  check_openssl(made != nullptr, "make an X25519 key");
  return made;
}

/// To copy one is several times as quick as to look its algorithms up.
const EVP_MAC_CTX* blank_hmac() {
  static const EVP_MAC_CTX* const blank = [] {
    // A background rank may still be at work while the process exits.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
    EVP_MAC* hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    EVP_MAC_CTX* made = hmac != nullptr ? EVP_MAC_CTX_new(hmac) : nullptr;
    std::string digest = "SHA256";
    const std::array settings{
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest.data(), 0),
        OSSL_PARAM_construct_end()};
    check_openssl(made != nullptr && EVP_MAC_CTX_set_params(made, settings.data()) == 1,
                  "start HMAC");
    return made;
  }();
  return blank;
}

}  // namespace

std::string openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

void check_openssl(bool has_worked, const char* what) {
  if (has_worked) return;
  throw Error(Code::system, fmt::format("OpenSSL cannot {}: {}", what, openssl_reason()));
}

Key sign(const Key& key, char step, Bytes first, Bytes second) {
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> hmac(
      EVP_MAC_CTX_dup(blank_hmac()), EVP_MAC_CTX_free);
  bool works = hmac && EVP_MAC_init(hmac.get(), key.data(), key.size(), nullptr) == 1;
  for (const Bytes part : {bytes_of(step), first, second}) {
    const auto* data = reinterpret_cast<const unsigned char*>(part.data());
    works = works && EVP_MAC_update(hmac.get(), data, part.size()) == 1;
  }
  Key mac{};
  check_openssl(works && EVP_MAC_final(hmac.get(), mac.data(), nullptr, mac.size()) == 1, "sign");
  return mac;
}

Key derive_key(std::string_view secret, std::string_view context) {
  const Key of_context = sign(Key{}, 'c', std::as_bytes(std::span(context)));
  return sign(of_context, 'k', std::as_bytes(std::span(secret)));
}

bool same_bytes(Bytes a, Bytes b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

void fill_randomly(MutableBytes bytes) {
  auto* data = reinterpret_cast<unsigned char*>(bytes.data());
  check_openssl(RAND_bytes(data, static_cast<int>(bytes.size())) == 1, "give random bytes");
}

std::string to_hex(const Key& key) {
  std::array<char, kTokenLength + 1> digits{};
  OPENSSL_buf2hexstr_ex(digits.data(), digits.size(), nullptr, key.data(), key.size(), '\0');
  std::ranges::transform(digits, digits.begin(), [](char digit) { return std::tolower(digit); });
  return digits.data();
}

std::string public_key_of(const Key& private_key) {
  Key point{};
  std::size_t size = point.size();
  check_openssl(
      EVP_PKEY_get_raw_public_key(private_half(private_key).get(), point.data(), &size) == 1,
      "give a public key");
  return to_hex(point);
}

std::optional<Key> shared_key(const Key& private_key, const std::string& public_key) {
  Key point{};
  std::size_t size = 0;
  OPENSSL_hexstr2buf_ex(point.data(), point.size(), &size, public_key.c_str(), '\0');
  const OwnedKey theirs(EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, point.data(), size),
                        EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> exchange(
      EVP_PKEY_CTX_new(private_half(private_key).get(), nullptr), EVP_PKEY_CTX_free);
  Key shared{};
  if (theirs && exchange && EVP_PKEY_derive_init(exchange.get()) == 1 &&
      EVP_PKEY_derive_set_peer(exchange.get(), theirs.get()) == 1 &&
      EVP_PKEY_derive(exchange.get(), shared.data(), &size) == 1) {
    return shared;
  }
  ERR_clear_error();
  return std::nullopt;
}

}  // namespace rondo::detail
