#pragma once
#include <xxhash.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace rondo::io {

/// XXH3-64 of `size` bytes, which `read(offset, block)` gives in order.
template <class Read>
std::uint64_t checksum(std::uint64_t size, Read read) {
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  if (!state) throw std::bad_alloc();
  XXH3_64bits_reset(state.get());
  std::vector<std::byte> block(std::min<std::uint64_t>(size, 128 << 10));
  for (std::uint64_t offset = 0; offset < size; offset += block.size()) {
    block.resize(std::min<std::uint64_t>(block.size(), size - offset));
    read(offset, std::span(block));
    XXH3_64bits_update(state.get(), block.data(), block.size());
  }
  return XXH3_64bits_digest(state.get());
}

}  // namespace rondo::io
