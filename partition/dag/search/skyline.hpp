#pragma once
#include <rondo/partition/dag/graph.hpp>

#include <array>
#include <utility>

namespace rondo::dag::detail {

/// The highest point of a sum of intervals. Changes are cheap, and are worked into a tree only when
/// the peak is asked for, which the search seldom needs.
class Skyline {
 public:
  explicit Skyline(int width);
  /// Adds `height`, which is negative to take it back, from `first` to `last` inclusive.
  void raise(int first, int last, std::int64_t height) {
    change(leaves_ + first, height);
    change(leaves_ + last + 1, -height);
  }
  Bytes peak();

 private:
  struct Span {
    std::int64_t rise = 0;
    std::int64_t highest = 0;
    bool stale = false;
  };
  void change(int leaf, std::int64_t amount) {
    spans_[leaf].highest = spans_[leaf].rise += amount;
    if (!std::exchange(spans_[leaf / 2].stale, true)) stale_.push_back(leaf / 2);
  }

  int leaves_;
  std::vector<Span> spans_;
  std::vector<int> stale_;
};

/// Many skylines at once, whose memory together goes with their intervals and not their width.
class SparseSkylines {
 public:
  SparseSkylines(int count, int width);
  void raise(int which, int first, int last, std::int64_t height) {
    change(which, first, height);
    change(which, last + 1, -height);
  }
  Bytes peak(int which) const { return spans_[which + 1].highest; }

 private:
  struct Span {
    std::int64_t rise = 0;
    std::int64_t highest = 0;
    std::array<int, 2> halves{};
  };
  void change(int which, int place, std::int64_t amount);

  int depth_;
  std::vector<Span> spans_;  // One that stays flat for all missing halves, then the roots.
};

}  // namespace rondo::dag::detail
