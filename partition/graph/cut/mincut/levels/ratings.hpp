#pragma once
#include <rondo/partition/graph/cut/mincut/levels/graph.hpp>

#include <bit>

namespace rondo::graph::detail::mincut {

/// Sums one row's weights by key, in a hash table that is no larger than the row needs.
class Ratings {
 public:
  struct Entry {
    Node key;
    /// The greatest that came with the key.
    std::uint32_t size;
    std::int64_t weight;
  };

  /// Forgets all, and makes room for that many keys.
  void reset(std::int64_t most) {
    for (std::size_t i = 0; i < count_; ++i) table_[places_[i]] = 0;
    count_ = 0;
    bits_ = std::clamp<int>(std::bit_width(static_cast<std::uint64_t>(most)) + 1, 11, 32);
    if (table_.size() >= std::size_t{1} << bits_) return;
    table_.resize(std::size_t{1} << bits_);
    entries_.resize(table_.size() / 2);
    places_.resize(table_.size() / 2);
  }

  void add(Node key, Weight weight, std::uint32_t size = 0) {
    const std::uint32_t mask = UINT32_MAX >> (32 - bits_);
    for (std::uint32_t place = key * 0x9E3779B1U >> (32 - bits_);; place = (place + 1) & mask) {
      if (table_[place] == 0) {
        entries_[count_] = {key, size, weight};
        places_[count_] = place;
        table_[place] = static_cast<std::uint32_t>(++count_);
        return;
      }
      if (Entry& entry = entries_[table_[place] - 1]; entry.key == key) {
        entry.weight += weight;
        entry.size = std::max(entry.size, size);
        return;
      }
    }
  }

  std::span<const Entry> entries() const { return std::span(entries_).first(count_); }

  /// The heaviest entry that `allowed(entry)` accepts, or null. `salt` breaks ties.
  template <class Allowed>
  const Entry* best(std::uint64_t salt, Allowed allowed) const {
    const Entry* found = nullptr;
    std::uint64_t highest = 0;
    for (const Entry& entry : entries()) {
      const std::uint32_t lot = (entry.key ^ static_cast<std::uint32_t>(salt)) * 0x85EBCA6BU;
      const std::uint64_t score =
          allowed(entry) ? std::uint64_t{saturated(entry.weight)} << 32 | lot : 0;
      found = score > highest ? &entry : found;
      highest = std::max(highest, score);
    }
    return found;
  }

 private:
  /// One more than an entry's index, or 0.
  std::vector<std::uint32_t> table_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> places_;
  std::size_t count_ = 0;
  int bits_ = 0;
};

}  // namespace rondo::graph::detail::mincut
