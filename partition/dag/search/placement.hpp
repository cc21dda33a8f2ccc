#pragma once
#include <rondo/partition/dag/search/problem.hpp>

#include <functional>

namespace rondo::dag::detail {

/// An assignment whose steps can move between parts, at a cost that goes with their own tensors.
/// Parts keep their numbers and their capacities, and may become empty.
class Placement {
 public:
  Placement(const Problem& problem, const Assignment& assignment,
            const std::vector<Bytes>& capacities, Effort& effort);

  int part_count() const noexcept { return static_cast<int>(parts_.size()); }
  int part_of(int step) const { return part_of_[step]; }
  const std::vector<int>& members(int part) const { return parts_[part].members; }
  Bytes output(int part) const { return parts_[part].output; }
  Bytes communication() const noexcept { return communication_; }
  /// How many steps of `part` read `value`.
  int reads(int value, int part) const;
  /// The first and last part that `step` could be in, with all others where they are.
  std::pair<int, int> range_of(int step) const;
  Assignment assignment() const { return without_gaps(part_of_); }

  /// Sends each of `steps` from part `a` to `b`, or from `b` to `a`. Keeps that if the parts are
  /// still in order, `is_wanted()` then holds, and both fit. Otherwise nothing changes.
  bool try_exchange(const std::vector<int>& steps, int a, int b,
                    const std::function<bool()>& is_wanted);

 private:
  /// Bytes that a part holds from one step to another, or no longer does.
  struct Holding {
    int part;
    int first;
    int last;
    std::int64_t bytes;
  };
  struct Contents {
    std::vector<int> members;
    Bytes capacity = 0;
    Bytes read = 0;  // Inputs and constants.
    Bytes output = 0;
    std::uint64_t work = 0;
  };

  void move(int step, int to);
  void count_read(int value, int part, int change);
  void account(int value, int part, int sign);
  bool stays_inside(int value) const;
  void hold(int part, int first, int last, Bytes bytes);
  void apply_holdings(int sign);
  bool fits(int part, Bytes live) const;
  bool both_fit(int a, int b);

  const Problem& problem_;
  const Network& network_;
  Effort& effort_;
  std::vector<int> part_of_;
  std::vector<int> place_in_part_;
  std::vector<Contents> parts_;
  std::vector<std::vector<std::pair<int, int>>> reads_;  // For each value: (part, count), rising.
  SparseSkylines live_;
  std::vector<Holding> pending_;  // Most moves are refused before `live_` needs to hear of them.
  Bytes communication_ = 0;
};

}  // namespace rondo::dag::detail
