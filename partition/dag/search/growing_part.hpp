#pragma once
#include <rondo/partition/dag/plan.hpp>
#include <rondo/partition/dag/search/network.hpp>
#include <rondo/partition/dag/search/skyline.hpp>

namespace rondo::dag::detail {

struct Measure {
  Footprint memory;
  Bytes received = 0;
  std::uint64_t work = 0;
};

/// Measures a part as steps join it and leave, last in, first out. A step joins after any of the
/// part's steps that it reads from.
class GrowingPart {
 public:
  explicit GrowingPart(const Network& network);

  void push(int step) {
    steps_.push_back(step);
    account<1>(step);
  }
  void pop() {
    account<-1>(steps_.back());
    steps_.pop_back();
  }
  void clear() {
    while (!steps_.empty()) pop();
  }
  const std::vector<int>& steps() const noexcept { return steps_; }

  Bytes received() const noexcept { return received_; }
  std::uint64_t work() const noexcept { return work_; }
  /// The memory that no further step can free.
  Bytes floor() const noexcept { return input_ + constant_ + results_; }
  Bytes without_live() const noexcept { return floor() + sent_; }
  Bytes live() { return count_live_ ? inside_.peak() : 0; }
  Bytes memory() { return without_live() + live(); }
  Measure measure() { return {{input_, results_ + sent_, constant_, live()}, received_, work_}; }

 private:
  template <int kSign>
  void account(int index) {
    const Network::Digest& step = network_.digests[index];
    work_ += kSign * step.work;
    has_[index] = kSign > 0;
    for (int i = step.first_input; i < step.first_output; ++i) {
      const Network::Use& input = network_.uses[i];
      const Bytes bytes = kSign * input.bytes;
      const int nth_reader = kSign > 0 ? ++reads_[input.value] : reads_[input.value]--;
      if (input.maker >= 0 && has_[input.maker]) {
        if (nth_reader < input.reader_count || input.kind == TensorKind::output) continue;
        sent_ -= bytes;
        hold(input.maker, input.last_reader, bytes);
      } else if (nth_reader == 1) {
        (input.kind == TensorKind::constant ? constant_ : input_) += bytes;
        if (input.maker >= 0) received_ += bytes;
      }
    }
    Bytes fleeting = step.scratch;
    for (int i = step.first_output; i < step.end; ++i) {
      const Network::Use& output = network_.uses[i];
      if (output.kind == TensorKind::output) {
        results_ += kSign * output.bytes;
      } else if (output.reader_count == 0) {
        fleeting += output.bytes;
      } else {
        sent_ += kSign * output.bytes;
      }
    }
    if (fleeting > 0) hold(index, index, kSign * fleeting);
  }
  void hold(int first, int last, Bytes bytes) {
    if (count_live_) inside_.raise(first, last, static_cast<std::int64_t>(bytes));
  }

  const Network& network_;
  bool count_live_;
  std::vector<int> steps_;
  std::vector<int> has_;
  std::vector<int> reads_;
  Skyline inside_;
  Bytes input_ = 0;
  Bytes constant_ = 0;
  Bytes results_ = 0;
  Bytes sent_ = 0;
  Bytes received_ = 0;
  std::uint64_t work_ = 0;
};

std::vector<Measure> measure_parts(const Network& network, const Assignment& assignment);
/// Renumbers parts that have gaps, keeping their order.
Assignment without_gaps(std::vector<int> parts);

}  // namespace rondo::dag::detail
