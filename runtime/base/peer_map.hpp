#pragma once
#include <rondo/runtime/base/rank_set.hpp>

#include <unordered_map>

namespace rondo::detail {

/// A T for each rank that has needed one, so that a rank's memory follows its peers and not the
/// job's size. Entries stay where they are until they are forgotten.
template <class T>
class PeerMap {
 public:
  T* find(int rank) const noexcept {
    if (rank == last_rank_) return last_;
    const auto found = entries_.find(rank);
    if (found == entries_.end()) return nullptr;
    last_rank_ = rank;
    return last_ = &found->second;
  }
  T& operator[](int rank) {
    T* known = find(rank);
    return known != nullptr ? *known : entries_[rank];
  }

  void forget(const RankSet& ranks) {
    last_rank_ = -1;
    last_ = nullptr;
    std::erase_if(entries_, [&](const auto& entry) { return ranks.contains(entry.first); });
  }

  /// No entry may be added on the way.
  auto begin() const noexcept { return entries_.begin(); }
  auto end() const noexcept { return entries_.end(); }

 private:
  mutable std::unordered_map<int, T> entries_;
  mutable int last_rank_ = -1;
  mutable T* last_ = nullptr;
};

}  // namespace rondo::detail
