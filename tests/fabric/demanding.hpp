#pragma once
#include <rondo/runtime/net/fabric/library.hpp>

#include <limits>
#include <map>
#include <span>

// A layer over a real provider that does all that verbs, EFA or CXI may do, and ends the process if
// rondo breaks one of their rules:
//
//   - It is offered only to those who accept FI_CONTEXT2 and every registration mode of theirs.
//   - It writes over each operation's context, and checks that rondo leaves that alone.
//   - Every buffer must lie in a registration that allows its use, and is bound to the endpoint and
//     enabled. The endpoint does not close before those do.
//   - It picks the keys, and a peer's memory goes by its virtual address. A write must ask to be
//     told of its delivery.
//   - Messages, reads and writes are short, of an odd size, and queues are shallow.
//   - Every fifth post is told to try again, and completions come singly, the newest first.
//   - It has no wait object, and endpoints cannot share an address vector.
//   - The first messages of two peers must not cross, as that can break a provider's connection.

namespace rondo::test {

detail::Libfabric make_demanding(const detail::Libfabric& real);

/// What the layer has done since `make_demanding`.
struct Demands {
  int refused = 0;    ///< Posts that were told to try again.
  int reordered = 0;  ///< Completions that overtook another.
  int spoiled = 0;
  std::map<std::uint64_t, std::size_t> bytes;  ///< Posted as FI_SEND, FI_WRITE or FI_READ.
  std::map<std::uint64_t, int> registrations;  ///< By their access.
  // A test may change these.
  bool has_no_endpoints = false;
  bool keeps_spoiling = false;
  std::size_t largest_registration = std::numeric_limits<std::size_t>::max();
};
Demands& demands();

/// Turns the calling rank's next completion of that kind, such as FI_SEND, into FI_EIO.
void spoil_next_completion(std::uint64_t kind);
/// Whether an operation that is under way, or a peer with a key, could touch any of it.
bool is_within_reach(std::span<const std::byte> buffer);
/// Of all ranks, just now.
std::size_t registered_bytes();

}  // namespace rondo::test
