#pragma once
#include <rondo/partition/dag/search/growing_part.hpp>

#include <limits>

namespace rondo::dag::detail {

inline constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

/// The devices on offer. Giving each part in turn the smallest free device that holds it finds an
/// assignment whenever there is one, so the search never has to choose.
class Devices {
 public:
  static constexpr int kAnyNumber = std::numeric_limits<int>::max();

  /// The devices that some parts have taken.
  struct Taken {
    int count = 0;
    std::uint64_t which = 0;  ///< Where sizes differ, bit i is the i-th largest device.
  };

  /// The arguments are `SplitOptions`'s. Throws `Code::invalid_argument`.
  Devices(const std::vector<Bytes>& memory, int count);

  int count() const noexcept { return count_; }
  bool are_alike() const noexcept { return sizes_.size() == 1; }
  Bytes largest() const noexcept { return sizes_.front(); }
  /// The size of the `n`-th largest, or of the smallest if there are not so many.
  Bytes nth_largest(std::size_t n) const { return sizes_[std::min(n, sizes_.size() - 1)]; }

  /// Takes one more device for a part of `need` bytes. False if none is left that holds it.
  bool take(Taken& taken, Bytes need) const {
    if (taken.count == count_ || need > largest()) return false;
    ++taken.count;
    return are_alike() || take_smallest(taken.which, need);
  }
  /// Whether any parts that fit what `b` leaves also fit what `a` leaves.
  bool leaves_no_less(const Taken& a, const Taken& b) const {
    return a.count <= b.count && (are_alike() || leaves_no_smaller(a.which, b.which));
  }
  /// Each part's device, by its place in the user's list, if they all fit.
  std::optional<std::vector<int>> assign(const std::vector<Measure>& parts) const;
  Bytes size_of(int device) const;

 private:
  bool take_smallest(std::uint64_t& which, Bytes need) const;
  bool leaves_no_smaller(std::uint64_t a, std::uint64_t b) const;

  int count_;
  std::vector<Bytes> sizes_;  // Largest first, and only one where all are alike.
  std::vector<int> places_;   // Where the user listed each.
};

}  // namespace rondo::dag::detail
