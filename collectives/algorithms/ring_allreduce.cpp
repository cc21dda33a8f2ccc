#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {

/// Gloo's chunked ring. A segment is cut into 2P chunks, of which each rank starts two. A chunk
/// goes once round the ring gathering every rank's share, and once more spreading the result, so
/// each rank sends 2(P-1)/P of the buffer. Chunks past the end are empty, and nobody sends them.
///
/// A big buffer goes round in segments whose chunks fit the inboxes, `depth` of them side by side.
/// Each of the last two rounds, which pass nothing on, starts a chunk of a later segment instead.
Task<> ring_allreduce(Team& ranks, const CheckedCall& work) {
  constexpr std::size_t kShortestChunk = 256;
  const int chunks = 2 * ranks.size();
  const int rounds = 2 * chunks - 2;
  const std::size_t count = work.input.count;
  Relay relay(work, ranks.size(), ranks.chunk_bytes);
  const std::size_t segment = chunks * relay.length();
  const std::size_t stride = ranks.depth * segment;
  const auto chunk_of = [&](const Buffer& buffer, std::size_t start, int round) {
    const std::size_t rest = count - std::min(start, count);
    const std::size_t length =
        std::min(relay.length(), std::max(kShortestChunk, (rest + chunks - 1) / chunks));
    return buffer.slice(start + (2 * ranks.behind(round / 2) + round % 2) * length, length);
  };

  for (std::size_t first = 0; first < count; first += stride) {
    for (int round = first == 0 ? 0 : 2; round < rounds; ++round) {
      for (std::size_t start = first; start < std::min(count, first + stride); start += segment) {
        const Buffer result = chunk_of(work.output, start, round % chunks);
        if (result.count == 0) continue;
        Bytes onward = result.bytes();
        if (round < 2) {
          onward = chunk_of(work.input, start, round).bytes();
        } else if (round < chunks) {
          const Buffer own = chunk_of(work.input, start, round);
          const Bytes partial = co_await ranks.receive(ranks.left(), relay.bytes(own, round / 2));
          onward = relay.add(partial, round / 2, own, result);
          ranks.release(ranks.left());
        } else {
          co_await ranks.receive_into(ranks.left(), result.bytes());
        }
        if (round >= rounds - 2) {
          onward = chunk_of(work.input, start + stride, round - (rounds - 2)).bytes();
        }
        if (!onward.empty()) co_await ranks.send(ranks.right(), onward);
      }
    }
  }
}

}  // namespace rondo::detail
