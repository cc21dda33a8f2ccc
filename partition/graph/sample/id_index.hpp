#pragma once
#include <rondo/partition/graph/columns/format.hpp>

#include <algorithm>
#include <bit>

namespace rondo::graph::detail {

/// A list of ids, with a hash table that finds the first row of each.
class IdIndex {
 public:
  /// For ids below `total`.
  explicit IdIndex(std::int64_t total) : total_(total) {}

  const Numbers& ids() const noexcept { return ids_; }

  /// Must come before that many calls of `add` or `append`.
  void reserve(std::size_t more) {
    const std::size_t most = std::min<std::size_t>(ids_.size() + more, total_);
    if (2 * most < slots_.size()) return;
    slots_.assign(std::bit_ceil(2 * most + 2), kNone);
    shift_ = std::countl_zero(slots_.size()) + 1;
    for (std::size_t row = ids_.size(); row-- > 0;) slot_of(ids_[row]) = row;
  }
  /// The row of `id`, which is appended if it is new.
  std::int64_t add(std::int64_t id) {
    std::uint32_t& slot = slot_of(id);
    if (slot == kNone) {
      slot = ids_.size();
      ids_.push_back(id);
    }
    return slot;
  }
  /// Appends `id` even if it is there.
  void append(std::int64_t id) {
    const std::size_t before = ids_.size();
    if (std::cmp_less(add(id), before)) ids_.push_back(id);
  }
  /// The row of `id`, or -1.
  std::int64_t find(std::int64_t id) {
    const std::uint32_t slot = slot_of(id);
    return slot == kNone ? std::int64_t{-1} : slot;
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  std::uint32_t& slot_of(std::int64_t id) {
    std::size_t slot = static_cast<std::uint64_t>(id) * 0x9E3779B97F4A7C15 >> shift_;
    while (slots_[slot] != kNone && ids_[slots_[slot]] != id)
      slot = (slot + 1) & (slots_.size() - 1);
    return slots_[slot];
  }

  std::int64_t total_;
  Numbers ids_;
  std::vector<std::uint32_t> slots_;
  int shift_ = 0;
};

}  // namespace rondo::graph::detail
