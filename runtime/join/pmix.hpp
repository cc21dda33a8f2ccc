#pragma once
#include <rondo/runtime/join/settings.hpp>

namespace rondo::detail {

/// Takes the rank and the size from the PMIx server that started this process, and makes it the
/// store unless `settings` has a rendezvous. Every rank must make the same number of calls.
///
/// The first call loads libpmix and connects until the process exits, as a server takes a client
/// that leaves for one that has ended. libpmix counts its users, so MPI may come and go meanwhile.
///
/// PMIx does not tell which rank is late, so a timeout in joining across machines names none.
void join_through_pmix(Settings& settings);

}  // namespace rondo::detail
