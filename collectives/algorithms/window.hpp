#pragma once
#include <rondo/collectives/group/checked_call.hpp>

#include <vector>

namespace rondo::detail {

/// The same stretch of every rank's part of an allgather, packed in an order that suits the
/// algorithm. So many small parts travel as one chunk, and large ones need little scratch memory.
class Window {
 public:
  /// `order` has every rank once. All that is packed at one time takes about `most_bytes`.
  Window(const CheckedCall& work, std::span<const int> order, std::size_t most_bytes)
      : work_(work),
        order_(order),
        length_(work.output.size() <= most_bytes
                    ? most_bytes
                    : std::max<std::size_t>(1, most_bytes / order.size())) {}

  std::size_t stretches() const noexcept {
    return (work_.parts.longest() * work_.output.element_bytes + length_ - 1) / length_;
  }

  /// Moves to a stretch, and packs this rank's own, which is at `own_place` in the order.
  void open(std::size_t stretch, int own_place) {
    start_ = stretch * length_;
    bounds_.assign(1, 0);
    for (const int rank : order_) bounds_.push_back(bounds_.back() + stretch_of(rank).count);
    packed_.resize(bounds_.back());
    copy_bytes(work_.input.untyped().slice(start_, length_), packed_.data() + bounds_[own_place]);
  }

  /// Where each place starts, and the last one ends.
  std::span<const std::size_t> bounds() const noexcept { return bounds_; }
  /// The bytes of that many places.
  Buffer places(int first, int count) noexcept {
    return {packed_.data() + bounds_[first], bounds_[first + count] - bounds_[first]};
  }

  /// Puts each rank's stretch where it belongs in the output.
  void unpack() const {
    for (std::size_t place = 0; place < order_.size(); ++place) {
      copy_into(stretch_of(order_[place]), packed_.data() + bounds_[place]);
    }
  }

 private:
  Buffer stretch_of(int rank) const noexcept {
    return work_.parts.of(work_.output, rank).untyped().slice(start_, length_);
  }

  const CheckedCall& work_;
  std::span<const int> order_;
  std::size_t length_;
  std::size_t start_ = 0;
  std::vector<std::size_t> bounds_;
  std::vector<std::byte> packed_;
};

}  // namespace rondo::detail
