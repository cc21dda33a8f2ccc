#include <rondo/collectives/algorithms/segments.hpp>

namespace rondo::detail {
namespace {

Buffer elements_at(std::byte* data, std::size_t count, const Buffer& like) {
  return {data, count, like.element_bytes, like.type};
}

}  // namespace

bool needs_widening(const CheckedCall& work) {
  const std::optional<Reduction> how = work.reducer.built_in;
  if (work.input.type != DataType::float16 && work.input.type != DataType::bfloat16) {
    return how == Reduction::average && integer_average(work.input.type) != nullptr;
  }
  return how && how != Reduction::min && how != Reduction::max;
}

Buffer partial_element(const CheckedCall& work) {
  if (!needs_widening(work)) return work.input.slice(0, 0);
  const IntegerAverage* integers = integer_average(work.input.type);
  return integers != nullptr ? integers->sum : Buffer{nullptr, 0, sizeof(float), DataType::float32};
}

Reducer partial_reducer(const CheckedCall& work) {
  if (!needs_widening(work)) return work.reducer;
  if (const IntegerAverage* integers = integer_average(work.input.type)) {
    return {integers->sum_kernel, nullptr, Reduction::sum};  // A stage must not widen it again.
  }
  return {kernel_for(DataType::float32, *work.reducer.built_in), nullptr, work.reducer.built_in};
}

std::byte* Scratch::data() {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  if (!bytes_) bytes_ = std::make_unique_for_overwrite<std::byte[]>(size_);
  return bytes_.get();
}

Segments::Segments(const CheckedCall& work, int rank, std::size_t most_bytes, int at_once)
    : reducer(partial_reducer(work)),
      work_(work),
      element_(partial_element(work)),
      first_kept_(work.parts.start(rank)),
      length_(std::clamp<std::size_t>(work.input.count, 1, element_.fitting(most_bytes))),
      at_once_(at_once),
      in_output_(work.output.count == work.input.count && !needs_widening(work)),
      scratch_(at_once * length_ * element_.element_bytes) {}

Buffer Segments::operator[](std::size_t index) {
  if (in_output_) return work_.output.slice(index * length_, length_);
  return elements_at(scratch_.data() + index % at_once_ * length_ * element_.element_bytes,
                     work_.input.slice(index * length_, length_).count, element_);
}

Buffer Segments::load(std::size_t index) {
  const Buffer input = work_.input.slice(index * length_, length_);
  const Buffer segment = (*this)[index];
  if (needs_widening(work_)) {
    widen(input, segment.data);
  } else {
    copy_bytes(input, segment.data);
  }
  return segment;
}

void Segments::store(std::size_t index, int divisor) {
  const std::size_t start = index * length_;
  const std::size_t first = std::max(start, first_kept_);
  const Buffer segment = (*this)[index].slice(first - start, length_);
  const Buffer output = work_.output.slice(first - first_kept_, segment.count);
  if (output.count == 0) return;
  if (divisor != 1) {
    const std::byte* total = segment.data;
    reducer({{&total, 1}, segment.data, output.count, divisor});
  }
  if (needs_widening(work_)) {
    narrow(segment.data, output);
  } else {
    copy_into(output, segment.data);
  }
}

Relay::Relay(const CheckedCall& work, int ranks, std::size_t chunk_bytes)
    : work_(work),
      ranks_(ranks),
      reducer_(partial_reducer(work)),
      element_(ranks > 2 ? partial_element(work) : work.input),
      length_(element_.fitting(chunk_bytes)),
      total_(std::min(length_, work.input.count) * element_.element_bytes),
      widened_(std::min(length_, work.input.count) * element_.element_bytes) {}

Bytes Relay::add(Bytes partial, int terms, const Buffer& own, const Buffer& result) {
  const bool is_last = terms + 1 == ranks_;
  const int divisor = is_last ? work_.divisor : 1;
  if (element_.type == own.type) {
    const Buffer total = is_last ? result : elements_at(total_.data(), own.count, own);
    work_.reducer(partial.data(), own.data, total, divisor);
    return total.bytes();
  }
  const Buffer total = elements_at(total_.data(), own.count, element_);
  const std::byte* theirs = partial.data();
  if (terms == 1) {
    widen(elements_at(const_cast<std::byte*>(theirs), own.count, own), widened_.data());
    theirs = widened_.data();
  }
  widen(own, total.data);
  reducer_(theirs, total.data, total, divisor);
  if (!is_last) return total.bytes();
  narrow(total.data, result);
  return result.bytes();
}

}  // namespace rondo::detail
