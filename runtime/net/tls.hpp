#pragma once
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/socket.hpp>

// TLS 1.3 on a connection whose two ends share a key, so that it needs no certificate. Each call
// puts an encrypting socket in the place of the one that it is given. A byte that is changed,
// repeated or left out on the way ends that with EBADMSG, and nothing after it is ever read.

namespace rondo::detail {

enum class Side : std::uint8_t { dialler, acceptor };

/// Throws `Code::rank_lost` if the handshake fails. The key is replaced after that many records,
/// which is well within what RFC 8446 allows AES-GCM.
Task<> encrypt(Socket& socket, Key key, Side side, std::uint32_t records_a_key = 1U << 22U);
/// For a dialler that only writes, and cannot wait for an answer. Its bytes are TLS's early data,
/// which whoever has overheard the connection can replay as a whole.
/// Early data has no forward secrecy.
void encrypt_one_way(Socket& socket, const Key& key, Side side);

}  // namespace rondo::detail
