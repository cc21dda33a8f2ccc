#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {

/// Gloo's chunked ring. A segment is cut into 2P chunks, of which each rank starts two. A chunk
/// goes once round the ring gathering every rank's share, and once more spreading the result, so
/// each rank sends 2(P-1)/P of the buffer. Chunks past the end are empty, and nobody sends them.
///
/// A big buffer goes round in segments whose chunks fit the inboxes.
Task<> ring_allreduce(Team& ranks, const CheckedCall& work) {
  constexpr std::size_t kShortestChunk = 256;
  const int chunks = 2 * ranks.size();
  Relay relay(work, ranks.size(), ranks.chunk_bytes);

  for (std::size_t start = 0; start < work.input.count; start += chunks * relay.length()) {
    const std::size_t rest = work.input.count - start;
    const std::size_t length =
        std::min(relay.length(), std::max(kShortestChunk, (rest + chunks - 1) / chunks));
    const auto chunk_of = [&](const Buffer& buffer, int round) {
      return buffer.slice(start + (2 * ranks.behind(round / 2) + round % 2) * length, length);
    };

    for (int round = 0; round < chunks; ++round) {
      const Buffer own = chunk_of(work.input, round);
      if (own.count == 0) continue;
      Bytes total = own.bytes();
      if (const int terms = round / 2; terms > 0) {
        const Bytes partial = co_await ranks.receive(ranks.left(), relay.bytes(own, terms));
        total = relay.add(partial, terms, own, chunk_of(work.output, round));
        ranks.release(ranks.left());
      }
      co_await ranks.send(ranks.right(), total);
    }

    for (int round = 0; round < chunks - 2; ++round) {
      const Buffer chunk = chunk_of(work.output, round);
      if (chunk.count == 0) continue;
      co_await ranks.receive_into(ranks.left(), chunk.bytes());
      if (round < chunks - 4) co_await ranks.send(ranks.right(), chunk.bytes());
    }
  }
}

}  // namespace rondo::detail
