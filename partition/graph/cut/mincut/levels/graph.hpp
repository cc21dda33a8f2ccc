#pragma once
// The graph that is cut: undirected, with an arc each way for an edge, and no loops or repeats.
#include <rondo/partition/graph/columns/format.hpp>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <utility>

namespace rondo::graph::detail::mincut {

using Node = std::uint32_t;
/// Of an arc. Sums are exact up to the greatest, and stay there, so their order makes no
/// difference.
using Weight = std::uint32_t;

inline Weight saturated(std::int64_t sum) {
  return static_cast<Weight>(std::min<std::int64_t>(sum, UINT32_MAX));
}

/// All that is random comes from hashes of the seed and of ids, which do not depend on the ranks.
inline std::uint64_t hash(std::uint64_t seed, std::uint64_t key) {
  return XXH3_64bits_withSeed(&key, sizeof key, seed);
}

/// A value for each head of one row.
template <class T>
struct Neighbours {
  std::span<const T> values;
  /// Null if all are 1.
  const Weight* weights;

  /// Calls `visit(value, weight)`.
  template <class Visit>
  void each(Visit visit) const {
    if (weights == nullptr) {
      for (const T& value : values) visit(value, Weight{1});
    } else {
      for (std::size_t i = 0; i < values.size(); ++i) visit(values[i], weights[i]);
    }
  }
};

/// Compressed rows, one for each node. Arcs are in no order unless it is said.
struct Graph {
  Numbers starts{0};
  std::vector<Node> heads;
  /// Empty if all are 1.
  std::vector<Weight> weights;
  /// For each row, how much it has of each of the things that are balanced.
  int constraints = 1;
  Numbers loads;

  Node rows() const { return static_cast<Node>(starts.size() - 1); }
  std::int64_t degree(Node row) const { return starts[row + 1] - starts[row]; }
  std::span<const std::int64_t> load(Node row) const {
    return std::span(loads).subspan(std::size_t{row} * constraints, constraints);
  }
  /// The most that any row has, and the sum, for each constraint.
  Numbers heaviest() const;
  Numbers totals() const;

  /// Calls `visit(head, weight)`.
  template <class Visit>
  void for_arcs(Node row, Visit visit) const {
    const std::int64_t end = starts[row + 1];
    if (weights.empty()) {
      for (std::int64_t arc = starts[row]; arc < end; ++arc) visit(heads[arc], Weight{1});
    } else {
      for (std::int64_t arc = starts[row]; arc < end; ++arc) visit(heads[arc], weights[arc]);
    }
  }

  /// Calls `visit(row, neighbours)` for each of `some`, with what `by_head` has for the row's
  /// heads.
  ///
  /// With shuffled ids, waiting for those values is most of the cost. So they are copied for many
  /// rows at once, in a loop in which no load waits for another. `visit` must not change them.
  template <class T, class Visit>
  void for_rows(std::span<const Node> some, const std::vector<T>& by_head, Visit visit) const {
    constexpr std::size_t kAtATime = 1024;
    std::vector<T> values(kAtATime);
    for (std::size_t first = 0, end = 0; first < some.size();) {
      for (std::size_t count = 0; end < some.size() && count < kAtATime; ++end) {
        if (end + 16 < some.size()) prefetch(some[end + 8], some[end + 16]);
        const auto own = std::span(heads).subspan(starts[some[end]], degree(some[end]));
        if (values.size() < count + own.size()) values.resize(count + own.size());
        std::ranges::transform(own, values.data() + count,
                               [from = by_head.data()](Node head) { return from[head]; });
        count += own.size();
      }
      for (const T* next = values.data(); first < end; next += degree(some[first++])) {
        const Node row = some[first];
        visit(row, Neighbours<T>{{next, static_cast<std::size_t>(degree(row))},
                                 weights.empty() ? nullptr : weights.data() + starts[row]});
      }
    }
  }

  /// Gives back the memory of the arcs that no row has any more.
  void trim();

 private:
  void prefetch(Node soon, Node later) const {
    __builtin_prefetch(&starts[later]);
    for (const std::int64_t arc : {starts[soon], starts[soon + 1]}) {
      __builtin_prefetch(heads.data() + arc);
      if (!weights.empty()) __builtin_prefetch(weights.data() + arc);
    }
  }
};

/// What turns a load into a share of its total, for each constraint. It is 0 if there is none.
std::vector<double> scales_of(const Numbers& totals);
/// A row's loads as one number, which sums to about `constraints` over all rows.
inline double bulk(std::span<const std::int64_t> load, const std::vector<double>& scales) {
  double sum = 0;
  for (std::size_t i = 0; i < load.size(); ++i) sum += static_cast<double>(load[i]) * scales[i];
  return sum;
}

}  // namespace rondo::graph::detail::mincut
