#include <rondo/collectives/algorithms/algorithms.hpp>
#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {
namespace {

/// Their sum may not fit their type, so it goes among the ranks in a wider one, a piece at a time.
Task<> average_several_integers(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work,
                                std::span<const Buffer> buffers) {
  const Reducer reducer = partial_reducer(work);
  Buffer total = partial_element(work);
  const std::size_t length = total.fitting(4 * ranks.chunk_bytes);
  Scratch totals(length * total.element_bytes);
  Scratch widened(length * total.element_bytes);
  for (std::size_t start = 0; start < work.input.count; start += length) {
    total.data = totals.data();
    total.count = work.input.slice(start, length).count;
    std::ranges::fill(total.bytes(), std::byte());
    for (const Buffer& buffer : buffers) {
      widen(buffer.slice(start, length), widened.data());
      reducer(total.data, widened.data(), total);
    }
    CheckedCall piece = CheckedCall::allreduce(total, reducer);
    piece.divisor = work.divisor * static_cast<int>(buffers.size());
    co_await run(entry, ranks, piece);
    for (const Buffer& buffer : buffers) narrow(total.data, buffer.slice(start, length));
  }
}

}  // namespace

/// Reduces the buffers into the first, reduces that among the ranks, and copies it to the others.
Task<> allreduce_several(const AlgorithmEntry& entry, Team& ranks, const CheckedCall& work,
                         std::span<const Buffer> buffers) {
  const bool averages = work.reducer.built_in == Reduction::average;
  if (averages && buffers.size() > 1 && integer_average(work.input.type) != nullptr) {
    co_return co_await average_several_integers(entry, ranks, work, buffers);
  }
  std::vector<const std::byte*> inputs;
  for (const Buffer& buffer : buffers) inputs.push_back(buffer.data);
  // An average is divided here already, or a float16 might overflow.
  const int divisor = averages ? static_cast<int>(inputs.size()) : 1;
  work.reducer({inputs, work.output.data, work.output.count, divisor});
  co_await run(entry, ranks, work);
  for (const Buffer& buffer : buffers) copy_into(buffer, work.output.data);
}

}  // namespace rondo::detail
