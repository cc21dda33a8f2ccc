#pragma once
#include <rondo/runtime/net/fabric/library.hpp>

// A layer over a real provider that does all that verbs, EFA or CXI may do, and ends the process if
// rondo breaks one of their rules:
//
//   - It is offered only to those who accept FI_CONTEXT2 and every registration mode of theirs.
//   - It writes over each operation's context, and checks that rondo leaves that alone.
//   - Every buffer must lie in a registration that is bound to the endpoint and enabled, and the
//     endpoint does not close before those do.
//   - Messages are short, of an odd size, queues are shallow, and tags have 48 bits.
//   - Every fifth post is told to try again, and completions come singly, the newest first.
//   - It has no wait object.
//   - The first messages of two peers must not cross, as that can break a provider's connection.

namespace rondo::test {

detail::Libfabric make_demanding(const detail::Libfabric& real);

/// What the layer has done since `make_demanding`.
struct Demands {
  int refused = 0;    ///< Posts that were told to try again.
  int reordered = 0;  ///< Completions that overtook another.
};
Demands& demands();

/// Turns the calling rank's next completion of that kind, FI_SEND or FI_RECV, into FI_EIO.
void spoil_next_completion(std::uint64_t kind);

}  // namespace rondo::test
