#pragma once
#include <rondo/collectives/group/request.hpp>

#include <algorithm>

namespace rondo::detail {

/// Which elements of a buffer are whose.
class Parts {
 public:
  Parts() = default;
  /// This many each, as far as the buffer goes.
  static Parts equal(std::size_t count) { return {{}, count, -1}; }
  /// All for one rank.
  static Parts only(int rank, std::size_t count) { return {{}, count, rank}; }
  /// Where each part starts, and the last one ends. They count from the first.
  static Parts listed(std::span<const std::size_t> bounds) {
    std::size_t longest = 0;
    for (std::size_t i = 1; i < bounds.size(); ++i) {
      longest = std::max(longest, bounds[i] - bounds[i - 1]);
    }
    return {bounds, longest, -1};
  }

  bool is_listed() const noexcept { return !bounds_.empty(); }
  std::size_t longest() const noexcept { return longest_; }
  std::size_t start(int rank) const noexcept {
    if (is_listed()) return bounds_[rank] - bounds_[0];
    return owner_ < 0 ? rank * longest_ : 0;
  }
  Buffer of(const Buffer& all, int rank) const noexcept {
    if (is_listed()) return all.slice(start(rank), bounds_[rank + 1] - bounds_[rank]);
    return all.slice(start(rank), owner_ < 0 || owner_ == rank ? longest_ : 0);
  }

 private:
  Parts(std::span<const std::size_t> bounds, std::size_t longest, int owner)
      : bounds_(bounds), longest_(longest), owner_(owner) {}

  std::span<const std::size_t> bounds_;
  std::size_t longest_ = 0;
  int owner_ = -1;
};

/// A call whose arguments are sound, in the terms of the algorithms. A broadcast is an allgather to
/// which only the root gives anything, and a reduce is a reduce_scatter from which only the root
/// gets anything, so one algorithm can serve both.
struct CheckedCall {
  /// Throws `Code::invalid_argument`. Afterwards `work` refers to the request. It is filled in
  /// place, as to clear a new one takes a twentieth of a small call.
  static void check(const Request& request, int rank, int size, CheckedCall& work);

  // For the stages of a larger algorithm, each in place.
  static CheckedCall allreduce(const Buffer& values, const Reducer& reducer) {
    return {
        .operation = Operation::allreduce, .input = values, .output = values, .reducer = reducer};
  }
  static CheckedCall reduce(const Buffer& values, const Reducer& reducer, int root, int rank) {
    const Parts parts = Parts::only(root, values.count);
    return {Operation::reduce, root, values, parts.of(values, rank), parts, {}, reducer};
  }
  static CheckedCall allgather(const Buffer& all, const Parts& parts, int rank) {
    return {Operation::allgather, 0, parts.of(all, rank), all, parts};
  }
  static CheckedCall broadcast(const Buffer& values, int root, int rank) {
    const Parts parts = Parts::only(root, values.count);
    return {Operation::broadcast, root, parts.of(values, rank), values, parts};
  }

  Operation operation = Operation::barrier;
  int root = 0;
  Buffer input;
  Buffer output;
  Parts parts;         ///< Of whichever buffer has one for each rank; in an alltoall, the input.
  Parts output_parts;  ///< For an alltoall.
  Reducer reducer;
  int divisor = 1;      ///< What the whole reduction is divided by.
  bool uneven = false;  ///< Whether the caller gave counts.
  /// Unless zero, the size by which the order of its reduction is chosen, in place of its own.
  std::size_t ordered_as = 0;
};

}  // namespace rondo::detail
