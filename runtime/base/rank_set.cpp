#include <rondo/runtime/base/rank_set.hpp>

#include <algorithm>

namespace rondo::detail {

RankSet::RankSet(int first, int end) {
  if (first < end) runs_.push_back({first, end});
}

RankSet::RankSet(std::vector<Run> runs) : runs_(std::move(runs)) {
  std::erase_if(runs_, [](Run run) { return run.first >= run.end; });
  std::ranges::sort(runs_, {}, &Run::first);
  join_runs();
}

RankSet RankSet::of(std::span<const int> ranks) {
  std::vector<Run> runs;
  for (const int rank : ranks) {
    if (runs.empty() || runs.back().end != rank) runs.push_back({rank, rank});
    ++runs.back().end;
  }
  return RankSet(std::move(runs));
}

void RankSet::join_runs() {
  std::size_t kept = 0;
  for (const Run run : runs_) {
    if (kept > 0 && run.first <= runs_[kept - 1].end) {
      runs_[kept - 1].end = std::max(runs_[kept - 1].end, run.end);
    } else {
      runs_[kept++] = run;
    }
  }
  runs_.resize(kept);
}

int RankSet::size() const noexcept {
  int count = 0;
  for (const Run run : runs_) count += run.end - run.first;
  return count;
}

const RankSet::Run* RankSet::run_with(int rank) const noexcept {
  const auto run = std::ranges::upper_bound(runs_, rank, {}, &Run::end);
  return run != runs_.end() && run->first <= rank ? &*run : nullptr;
}

RankSet RankSet::around(int rank) const {
  const Run* run = run_with(rank);
  return run != nullptr ? RankSet(run->first, run->end) : RankSet();
}

int RankSet::at(int place) const noexcept {
  auto run = runs_.begin();
  for (; place >= run->end - run->first; ++run) place -= run->end - run->first;
  return run->first + place;
}

std::vector<int> RankSet::ranks() const {
  std::vector<int> all;
  for (const Run run : runs_) {
    for (int rank = run.first; rank < run.end; ++rank) all.push_back(rank);
  }
  return all;
}

int RankSet::first_outside(int rank, int step, int size) const noexcept {
  for (;;) {
    rank = (rank + size) % size;
    const Run* run = run_with(rank);
    if (run == nullptr) return rank;
    rank = step > 0 ? run->end : run->first - 1;
  }
}

RankSet& RankSet::operator|=(const RankSet& other) {
  const auto added = runs_.insert(runs_.end(), other.runs_.begin(), other.runs_.end());
  std::ranges::inplace_merge(runs_, added, {}, &Run::first);
  join_runs();
  return *this;
}

RankSet& RankSet::operator-=(const RankSet& other) {
  std::vector<Run> left;
  auto cut = other.runs_.begin();
  for (Run run : runs_) {
    for (; cut != other.runs_.end() && cut->first < run.end; ++cut) {
      if (cut->first > run.first) left.push_back({run.first, cut->first});
      run.first = std::max(run.first, cut->end);
      if (cut->end > run.end) break;
    }
    if (run.first < run.end) left.push_back(run);
  }
  runs_ = std::move(left);
  return *this;
}

}  // namespace rondo::detail
