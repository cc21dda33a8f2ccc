#include <rondo/tools/launcher/process_table.hpp>

#include <algorithm>
#include <csignal>

namespace rondo::detail {

ProcessTable::Seat ProcessTable::add(int local, int rank) {
  const Seat seat{added_++, local, rank};
  running_[seat.process].seat = seat;
  if (rank != kNoRank) own_ranks_.insert(rank);
  return seat;
}

std::vector<int> ProcessTable::hear(const LauncherNote& note) {
  using enum LauncherNote::Kind;
  const auto sender = running_.find(note.process);
  if (sender == running_.end()) return {};
  Entry& entry = sender->second;
  std::vector<int> stuck;
  switch (note.kind) {
    case lost: entry.lost_rank = note.ranks.empty() ? -1 : note.ranks.at(0); break;
    case evicted:
      for (auto& [process, other] : running_) {
        if (note.ranks.contains(other.seat.rank) && !std::exchange(other.is_evicted, true)) {
          stuck.push_back(process);
        }
      }
      break;
    case member:
      entry = {{entry.seat.process, entry.seat.local, note.rank}};
      own_ranks_.insert(note.rank);
      members_ = note.ranks;
      addresses_ = note.text;
      has_finished_ = false;
      break;
    case blocked: break;
    case left: entry.has_left = true; break;
    case finished: has_finished_ = true; break;
  }
  return stuck;
}

bool ProcessTable::has_members() const {
  return std::ranges::any_of(running_, [](const auto& each) {
    return each.second.seat.rank != kNoRank && !each.second.has_left;
  });
}

ProcessTable::Sequel ProcessTable::ended(int process, RankEnding& ending, bool may_replace) {
  Entry entry = std::move(running_.extract(process).mapped());
  ending.rank = entry.seat.rank;
  ending.status.lost_rank = entry.lost_rank;
  ending.status.was_evicted = entry.is_evicted;
  ending.status.has_left = entry.has_left && ending.status.code == 128 + SIGTERM;
  if (ending.status.code == 0 && entry.seat.rank != kNoRank && !entry.has_left) members_ = {};
  const bool is_too_late = entry.is_dismissed || (entry.seat.is_replacement && has_finished_);
  const bool goes_on =
      has_members() || (ending.rank != kNoRank && !(members_ - own_ranks_).empty());
  const bool is_replaced = ending.status.code != 0 && !is_too_late && may_replace && spare_ > 0 &&
                           goes_on && !has_finished_;
  if (!is_too_late && (is_replaced || ending.status.has_left)) entry.debts.push_back(ending);
  if (is_replaced) {
    --spare_;
    waiting_.push_back({{added_++, entry.seat.local, kNoRank, true}, std::move(entry.debts)});
    return Sequel::replaced;
  }
  std::ranges::copy(entry.debts, std::back_inserter(debts_));
  return is_too_late ? Sequel::dismissed : ending.status.has_left ? Sequel::left : Sequel::none;
}

std::optional<ProcessTable::Seat> ProcessTable::next_replacement() {
  if (waiting_.empty() || addresses_.empty() || has_finished_) return std::nullopt;
  const Seat seat = waiting_.front().seat;
  running_[seat.process] = std::move(waiting_.front());
  waiting_.pop_front();
  return seat;
}

std::vector<int> ProcessTable::dismiss() {
  std::vector<int> processes;
  if (!has_finished_ && (has_members() || !(members_ - own_ranks_).empty())) return processes;
  for (auto& [process, entry] : running_) {
    if (entry.seat.is_replacement && !std::exchange(entry.is_dismissed, true)) {
      processes.push_back(process);
    }
  }
  return processes;
}

std::vector<RankEnding> ProcessTable::unforgiven() const {
  if (has_finished_) return {};
  std::vector<RankEnding> all = debts_;
  const auto add_debts = [&](const Entry& entry) {
    std::ranges::copy(entry.debts, std::back_inserter(all));
  };
  for (const auto& [process, entry] : running_) add_debts(entry);
  std::ranges::for_each(waiting_, add_debts);
  return all;
}

}  // namespace rondo::detail
