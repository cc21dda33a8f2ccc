#include <rondo/collectives/algorithms/algorithms.hpp>

namespace rondo::detail {

/// In step k a rank passes on the part of the rank k behind it, and takes in that of the one
/// before. Long parts go round a chunk at a time, so each is passed on while it is still in the
/// cache. With the root's part alone, this is a broadcast down a chain.
Task<> ring_allgather(Team& ranks, const CheckedCall& work) {
  const std::size_t longest = work.parts.longest() * work.output.element_bytes;
  for (std::size_t start = 0; start < longest; start += ranks.chunk_bytes) {
    const auto chunk_of = [&](int step) {
      return work.parts.of(work.output, ranks.behind(step))
          .untyped()
          .slice(start, ranks.chunk_bytes);
    };
    copy_bytes(work.input.untyped().slice(start, ranks.chunk_bytes), chunk_of(0).data);
    for (int step = 0; step < ranks.size() - 1; ++step) {
      const Buffer out = chunk_of(step);
      const Buffer in = chunk_of(step + 1);
      if (out.count != 0) co_await ranks.send(ranks.right(), out.bytes());
      if (in.count != 0) co_await ranks.receive_into(ranks.left(), in.bytes());
    }
  }
}

}  // namespace rondo::detail
