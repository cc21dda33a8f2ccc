#pragma once
#include <rondo/partition/graph/route/team.hpp>
#include <rondo/partition/graph/store/array.hpp>

namespace rondo::graph::detail {

/// Bytes on their way to their final place in one part's array.
struct Chunk {
  std::uint64_t offset = 0;
  std::vector<std::byte> bytes;
};

struct AddressedChunk {
  int owner = 0;
  Chunk chunk;
};

/// Adds a few more of this rank's chunks to the list, and says whether there are more still.
/// It may block.
using ChunkMaker = std::function<bool(std::vector<AddressedChunk>&)>;

/// Fills one array on every rank from the chunks of all ranks, and finishes it.
///
/// An owner actor on each rank writes chunks as they come. Each has its offset, so the order of
/// arrival makes no difference, and a sender waits while the owner's mailbox is full.
/// `mine` may be null if this rank has failed.
Task<> deliver(Team& team, std::shared_ptr<ArrayWriter> mine, ChunkMaker make_chunks);

}  // namespace rondo::graph::detail
