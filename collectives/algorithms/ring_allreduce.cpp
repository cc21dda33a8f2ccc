#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/detail/exchange.hpp>

#include <algorithm>

namespace rondo::detail {

/// Gloo's chunked ring. A segment is cut into 2P chunks, of which each rank starts two. A chunk
/// goes once round the ring gathering every rank's share, and once more spreading the result, so
/// each rank sends 2(P-1)/P of the buffer. Chunks past the end are empty, and nobody sends them.
///
/// A big buffer goes round in segments whose chunks fit the inboxes.
Task<> ring_allreduce(Exchange& ranks, Buffer buffer, const Reducer& reducer) {
  constexpr std::size_t kShortestChunk = 256;
  const int chunks = 2 * ranks.size();
  const std::size_t longest_chunk =
      std::max<std::size_t>(1, ranks.chunk_bytes / buffer.element_bytes);
  if (ranks.size() == 1) co_return;

  for (std::size_t start = 0; start < buffer.count; start += chunks * longest_chunk) {
    const Buffer segment = buffer.slice(start, chunks * longest_chunk);
    const std::size_t length =
        std::min(longest_chunk, std::max(kShortestChunk, (segment.count + chunks - 1) / chunks));
    const auto chunk_of = [&](int round) {
      return segment.slice((2 * ranks.behind(round / 2) + round % 2) * length, length);
    };

    for (int round = 0; round < chunks; ++round) {
      const Buffer chunk = chunk_of(round);
      if (chunk.count == 0) continue;
      if (round >= 2) {
        const Bytes partial = co_await ranks.receive(ranks.left(), chunk.bytes().size());
        reducer.fold(chunk, partial);
        ranks.release(ranks.left());
      }
      co_await ranks.send(ranks.right(), chunk.bytes());
    }

    for (int round = 0; round < chunks - 2; ++round) {
      const Buffer chunk = chunk_of(round);
      if (chunk.count == 0) continue;
      co_await ranks.receive_into(ranks.left(), chunk.bytes());
      if (round < chunks - 4) co_await ranks.send(ranks.right(), chunk.bytes());
    }
  }
}

}  // namespace rondo::detail
