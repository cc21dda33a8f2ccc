#include <rondo/collectives/algorithms/algorithms.hpp>

namespace rondo::detail {

/// In step k a rank takes in the part of the rank k behind it, and passes it on. Long parts go
/// round a few chunks at a time, so each is passed on while it is still in the cache. With the
/// root's part alone, this is a broadcast down a chain.
Task<> ring_allgather(Team& ranks, const CheckedCall& work) {
  const std::size_t longest = work.parts.longest() * work.output.element_bytes;
  const std::size_t length = ranks.chunk_bytes;
  const std::size_t stride = ranks.lead() * length;
  for (std::size_t first = 0; first < longest; first += stride) {
    for (int step = 0; step < ranks.size(); ++step) {
      const Buffer part = work.parts.of(work.output, ranks.behind(step)).untyped();
      for (std::size_t at = first; at < std::min(part.count, first + stride); at += length) {
        const Buffer chunk = part.slice(at, length);
        if (step == 0) copy_bytes(work.input.untyped().slice(at, length), chunk.data);
        if (step > 0) co_await ranks.receive_into(ranks.left(), chunk.bytes());
        if (step + 1 < ranks.size()) co_await ranks.send(ranks.right(), chunk.bytes());
      }
    }
  }
}

}  // namespace rondo::detail
