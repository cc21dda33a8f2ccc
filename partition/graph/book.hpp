#pragma once
#include <cstddef>
#include <cstdint>
#include <vector>

namespace rondo::graph {

/// A node's number in the whole graph, from 0. What a file calls the node is its *name*.
using NodeId = std::int64_t;

/// Says which part owns an id, where each part owns one run of consecutive ids. It holds each
/// part's upper bound: {4, 8, 12} gives ids 0 to 3 to part 0. A part may be empty.
class RangeBook {
 public:
  /// One part with no ids.
  RangeBook() = default;
  /// Throws `Code::invalid_argument` if `bounds` is empty, starts below 0 or ever falls.
  explicit RangeBook(std::vector<std::int64_t> bounds);
  /// Gives each part `total / parts` ids, and the first `total % parts` parts one more.
  /// Throws `Code::invalid_argument` if `total` is negative or `parts` is not positive.
  static RangeBook even(std::int64_t total, int parts);
  /// Gives part k `sizes[k]` ids. Throws as the constructor does.
  static RangeBook of_sizes(std::vector<std::int64_t> sizes);

  int parts() const noexcept { return static_cast<int>(bounds_.size()); }
  /// The number of ids in all parts.
  std::int64_t total() const noexcept { return bounds_.back(); }
  const std::vector<std::int64_t>& bounds() const noexcept { return bounds_; }

  /// A part owns the `size` ids from `begin` up to, but not including, `end`.
  /// Each throws `Code::invalid_argument` if there is no such part.
  std::int64_t begin(int part) const;
  std::int64_t end(int part) const;
  std::int64_t size(int part) const { return end(part) - begin(part); }

  /// The part that owns `id`. Throws `Code::invalid_argument` if none does.
  int owner(std::int64_t id) const {
    if (static_cast<std::uint64_t>(id) >= static_cast<std::uint64_t>(total())) refuse_id(id);
    // A binary search with no branch on the data: owners of consecutive edges are unpredictable.
    std::size_t first = 0;
    for (std::size_t count = bounds_.size(); count > 1; count -= count / 2) {
      first += count / 2 * static_cast<std::size_t>(bounds_[first + count / 2 - 1] <= id);
    }
    return static_cast<int>(first);
  }

  bool operator==(const RangeBook&) const = default;

 private:
  [[noreturn]] void refuse_id(std::int64_t id) const;

  std::vector<std::int64_t> bounds_{0};
};

/// Says which part owns each id, one by one, as METIS does. `Input::set_owners` partitions by it.
class TableBook {
 public:
  /// Id i belongs to part `owners[i]`. Throws `Code::invalid_argument` if there is no such part.
  TableBook(std::vector<std::int32_t> owners, int parts);
  /// The owners that `ranges` gives.
  explicit TableBook(const RangeBook& ranges);

  int parts() const noexcept { return ranges_.parts(); }
  /// The number of ids in all parts.
  std::int64_t total() const noexcept { return ranges_.total(); }
  const std::vector<std::int32_t>& owners() const noexcept { return owners_; }
  /// Throws `Code::invalid_argument` if no part owns `id`.
  int owner(std::int64_t id) const;

  /// The new id of each id, such that a part's ids are consecutive and keep their order.
  std::vector<std::int64_t> renumbering() const;
  /// The book of those new ids.
  const RangeBook& ranges() const noexcept { return ranges_; }

 private:
  std::vector<std::int32_t> owners_;
  RangeBook ranges_;
};

}  // namespace rondo::graph
