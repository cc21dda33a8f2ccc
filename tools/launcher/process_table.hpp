#pragma once
#include <rondo/runtime/join/launcher_note.hpp>
#include <rondo/tools/launcher/coordinator.hpp>

#include <list>

namespace rondo::detail {

/// What a launcher knows of its own processes, from their notes: which rank each is, which failures
/// the job has got over, and which call for a replacement.
class ProcessTable {
 public:
  /// For a newcomer that has not been admitted.
  static constexpr int kNoRank = -2;
  struct Seat {
    int process = 0;  ///< A number that no other of this launcher's has had.
    int local = 0;    ///< Its place on this node, which a replacement inherits.
    int rank = kNoRank;
    bool is_replacement = false;
  };
  enum class Sequel : std::uint8_t { none, left, replaced, dismissed };

  ProcessTable(int replacements, std::string addresses)
      : spare_(replacements), addresses_(std::move(addresses)) {}

  /// `rank` is `kNoRank` for a newcomer.
  Seat add(int local, int rank);
  /// Gives the processes that it says are stuck.
  std::vector<int> hear(const LauncherNote& note);
  /// Fills in the rest of `ending`. With a sequel, it is not, or not yet, a failure of the job's.
  Sequel ended(int process, RankEnding& ending, bool may_replace);
  bool has_replacement_due() const noexcept { return !waiting_.empty(); }
  /// A replacement that can start now.
  std::optional<Seat> next_replacement();
  /// The replacements that still wait for a job that has ended.
  std::vector<int> dismiss();
  /// The failures that had a sequel, but that nothing has made good.
  std::vector<RankEnding> unforgiven() const;

  /// As for RONDO_JOIN. Empty until a rank has shown that it admits newcomers.
  const std::string& addresses() const noexcept { return addresses_; }

 private:
  struct Entry {
    Seat seat;
    std::vector<RankEnding> debts;  // The failures that it makes good by joining.
    int lost_rank = -1;
    bool has_left = false;
    bool is_evicted = false;
    bool is_dismissed = false;
  };

  bool has_members() const;

  int spare_;
  bool has_finished_ = false;
  std::string addresses_;
  int added_ = 0;
  std::map<int, Entry> running_;
  std::list<Entry> waiting_;  // For an address.
  RankSet own_ranks_;
  RankSet members_;
  std::vector<RankEnding> debts_;  // That only the job's finish can make good.
};

}  // namespace rondo::detail
