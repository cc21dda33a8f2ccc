#include <rondo/partition/dag/search/skyline.hpp>

#include <algorithm>
#include <bit>

namespace rondo::dag::detail {

Skyline::Skyline(int width)
    : leaves_(static_cast<int>(std::bit_ceil(static_cast<unsigned>(width) + 1))),
      spans_(2 * static_cast<std::size_t>(leaves_)) {}

Bytes Skyline::peak() {
  // All stale spans are on one level, so a queue takes each after its halves.
  for (std::size_t next = 0; next < stale_.size(); ++next) {
    const std::size_t index = stale_[next];
    const Span& left = spans_[2 * index];
    const Span& right = spans_[2 * index + 1];
    spans_[index] = {left.rise + right.rise, std::max(left.highest, left.rise + right.highest)};
    if (index > 1 && !std::exchange(spans_[index / 2].stale, true)) {
      stale_.push_back(static_cast<int>(index / 2));
    }
  }
  stale_.clear();
  return spans_[1].highest;
}

SparseSkylines::SparseSkylines(int count, int width)
    : depth_(static_cast<int>(std::bit_width(static_cast<unsigned>(width)))), spans_(count + 1) {}

void SparseSkylines::change(int which, int place, std::int64_t amount) {
  std::array<int, 33> path{which + 1};
  for (int level = 0; level < depth_; ++level) {
    const int side = (place >> (depth_ - 1 - level)) & 1;
    if (spans_[path[level]].halves[side] == 0) {
      spans_[path[level]].halves[side] = static_cast<int>(spans_.size());
      spans_.emplace_back();
    }
    path[level + 1] = spans_[path[level]].halves[side];
  }
  Span& leaf = spans_[path[depth_]];
  leaf.highest = leaf.rise += amount;
  for (int level = depth_ - 1; level >= 0; --level) {
    Span& span = spans_[path[level]];
    const Span& left = spans_[span.halves[0]];
    const Span& right = spans_[span.halves[1]];
    span.rise = left.rise + right.rise;
    span.highest = std::max(left.highest, left.rise + right.highest);
  }
}

}  // namespace rondo::dag::detail
