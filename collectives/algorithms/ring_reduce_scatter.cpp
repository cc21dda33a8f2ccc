#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {

/// Each part starts to the right of its owner, and goes once round the ring gathering every rank's
/// share, a few chunks at a time. With the root's part alone, this is a reduce along a chain.
Task<> ring_reduce_scatter(Team& ranks, const CheckedCall& work) {
  Relay relay(work, ranks.size(), ranks.chunk_bytes);
  const std::size_t length = relay.length();
  const std::size_t stride = ranks.lead() * length;
  for (std::size_t first = 0; first < work.parts.longest(); first += stride) {
    for (int terms = 0; terms < ranks.size(); ++terms) {
      const Buffer part = work.parts.of(work.input, ranks.behind(terms + 1));
      for (std::size_t at = first; at < std::min(part.count, first + stride); at += length) {
        const Buffer own = part.slice(at, length);
        Bytes total = own.bytes();
        if (terms > 0) {
          const Bytes partial = co_await ranks.receive(ranks.left(), relay.bytes(own, terms));
          total = relay.add(partial, terms, own, work.output.slice(at, own.count));
          ranks.release(ranks.left());
        }
        if (terms + 1 < ranks.size()) co_await ranks.send(ranks.right(), total);
      }
    }
  }
}

}  // namespace rondo::detail
