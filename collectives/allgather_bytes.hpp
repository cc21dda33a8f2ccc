#pragma once
#include <rondo/collectives/communicator.hpp>

#include <numeric>

namespace rondo::detail {

/// Gives every member's bytes, of whatever length. Where all are empty, it is one small collective.
inline Task<std::vector<std::vector<std::byte>>> allgather_bytes(Communicator group,
                                                                 std::vector<std::byte> mine) {
  const std::size_t size = mine.size();
  std::vector<std::size_t> sizes(group.size());
  co_await group.allgather(one(size), sizes);
  std::vector<std::byte> joined(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
  if (!joined.empty()) co_await group.allgather(mine, joined, sizes);

  std::vector<std::vector<std::byte>> all;
  const std::byte* next = joined.data();
  for (const std::size_t theirs : sizes) {
    all.emplace_back(next, next + theirs);
    next += theirs;
  }
  co_return all;
}

}  // namespace rondo::detail
