#pragma once
#include <rondo/collectives/communicator.hpp>
#include <rondo/collectives/elastic/replica.hpp>

namespace rondo::detail {

/// Sends the state of `holders`, in stripes from several at once, to the first of those `lacking`
/// it. Every member calls it with the same lists. True on those that now have it whole.
///
/// A call serves three for each holder, so one holder's state reaches P members in log P calls.
Task<bool> transfer_state(Communicator group, std::vector<int> holders, std::vector<int> lacking,
                          Replica& replica);

}  // namespace rondo::detail
