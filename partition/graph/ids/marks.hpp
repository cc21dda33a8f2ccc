#pragma once
#include <rondo/partition/graph/columns/column.hpp>

#include <bit>

namespace rondo::graph::detail {

/// A set of integers that lie close together, as a bit each. Once sealed, it numbers them in order.
class Marks {
 public:
  /// For the `span` integers from `lowest` on.
  Marks(std::int64_t lowest, std::uint64_t span);

  void mark(std::int64_t value) {
    const std::uint64_t place = value - lowest_;
    bits_[place / 64] |= std::uint64_t{1} << place % 64;
  }
  void mark(std::span<const std::int64_t> values);
  /// Gives the place of the first value that was marked already, or the number of values.
  std::size_t mark_until_repeat(std::span<const std::int64_t> values);
  std::int64_t first_unmarked() const;
  /// To merge with those of other ranks.
  std::span<std::uint64_t> words() noexcept { return bits_; }

  /// What is above may be called only before this, and what is below only after.
  void seal();
  std::int64_t count() const { return count_; }
  /// How many marked integers are less than `value`.
  std::int64_t before(std::int64_t value) const {
    const std::uint64_t place = value - lowest_;
    const std::uint64_t* const word = &bits_[place / 64 * 2];
    return static_cast<std::int64_t>(word[1]) +
           std::popcount(word[0] & ((std::uint64_t{1} << place % 64) - 1));
  }
  void before(std::span<const std::int64_t> values, std::int64_t* counts) const;
  /// Fills `values` with the marked integers from the `first`-th on.
  void list(std::int64_t first, std::span<std::int64_t> values) const;

 private:
  std::int64_t lowest_;
  /// Sealing puts after each word the number of marks before it, so a lookup misses the cache once.
  std::vector<std::uint64_t> bits_;
  std::int64_t count_ = 0;
};

/// A column of marked integers as their numbers.
ColumnPtr numbered_by(std::shared_ptr<const Marks> marks, ColumnPtr names);

}  // namespace rondo::graph::detail
