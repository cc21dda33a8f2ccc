#pragma once
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>

namespace rondo::graph::detail::mincut {

/// How much of each load a block may have. A *block* is a set of nodes that is yet to be split into
/// some number of parts, or is one.
class Quota {
 public:
  /// `heaviest` is the most that one node of the finest level has.
  Quota(Numbers totals, const Numbers& heaviest, int parts, double imbalance);

  int parts() const noexcept { return parts_; }
  int constraints() const noexcept { return static_cast<int>(totals_.size()); }
  const std::vector<double>& scales() const noexcept { return scales_; }

  /// An exact share for that many parts.
  double share(int parts, int constraint) const {
    return static_cast<double>(totals_[constraint]) * parts / parts_;
  }
  /// The most. A block that has yet to be split leaves some of the imbalance for those splits.
  std::int64_t cap(int parts, int constraint) const;

 private:
  Numbers totals_;
  std::vector<double> scales_;
  int parts_;
  /// For one part.
  Numbers caps_;
};

}  // namespace rondo::graph::detail::mincut
