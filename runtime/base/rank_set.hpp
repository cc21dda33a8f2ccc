#pragma once
#include <span>
#include <vector>

namespace rondo::detail {

/// A set of ranks, kept as runs, so that its size does not grow with the job's.
class RankSet {
 public:
  struct Run {
    int first;
    int end;
  };

  RankSet() = default;
  /// The ranks from `first` up to `end`, which is left out.
  RankSet(int first, int end);
  /// Runs may come in any order, and may overlap.
  explicit RankSet(std::vector<Run> runs);
  static RankSet of(std::span<const int> ranks);

  bool empty() const noexcept { return runs_.empty(); }
  int size() const noexcept;
  bool contains(int rank) const noexcept { return run_with(rank) != nullptr; }
  /// The ranks of the set that are joined to `rank` by no gap.
  RankSet around(int rank) const;
  /// The rank that has `place` lower ones in the set. There must be one.
  int at(int place) const noexcept;
  /// In rising order.
  std::vector<int> ranks() const;
  const std::vector<Run>& runs() const noexcept { return runs_; }

  /// The first rank outside the set on the way round a job of `size`, from `rank` on, in steps of
  /// 1 or -1. There must be one.
  int first_outside(int rank, int step, int size) const noexcept;

  void insert(int rank) { *this |= RankSet(rank, rank + 1); }
  void erase(int rank) { *this -= RankSet(rank, rank + 1); }
  RankSet& operator|=(const RankSet& other);
  RankSet& operator-=(const RankSet& other);
  friend RankSet operator-(RankSet set, const RankSet& other) { return std::move(set -= other); }

 private:
  const Run* run_with(int rank) const noexcept;
  void join_runs();

  std::vector<Run> runs_;  // In rising order, with gaps between them.
};

}  // namespace rondo::detail
