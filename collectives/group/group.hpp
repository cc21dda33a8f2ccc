#pragma once
#include <rondo/runtime/base/rank_set.hpp>
#include <rondo/topology/topology.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rondo::detail {

/// Tells a group's frames from all others. It is the same on every member.
struct ContextId {
  enum class Use : std::uint8_t { collectives, messages, agreement, eviction };

  std::uint64_t channel(Use use = Use::collectives) const noexcept {
    return std::uint64_t{epoch} << 48U | (group << 2U & 0xffff'ffff'ffffU) | static_cast<int>(use);
  }

  std::uint64_t group = 0;  ///< A hash of how it was made. Its low 46 bits count.
  /// One more after each shrink, so that nothing sent before it is taken for something sent after.
  std::uint16_t epoch = 0;
};

/// Who is in a group, in the job's ranks. It is the same on every member.
struct Roster {
  Roster(const PeerTable& peers, std::vector<int> ranks);

  /// The group's rank for a member.
  int rank_of(int member) const;

  std::vector<int> members;  ///< For each of the group's ranks.
  RankSet set;
  std::shared_ptr<const Topology> topology;
  std::vector<std::vector<int>> nodes;
  std::vector<int> leaders;
  /// The group's ranks, node by node. Empty where that is their own order.
  std::vector<int> ring;
  std::vector<int> by_job_rank;  ///< The group's ranks, in the job's order.
  /// How many times the least window it takes to fill the longest link between two members.
  int depth = 1;
};

/// A group, as one member sees it. It never changes.
struct Group {
  int size() const noexcept { return member_count; }
  bool has(int job_rank) const noexcept { return roster->set.contains(job_rank); }
  int self() const noexcept { return members[rank]; }
  /// Throws `Code::protocol` for a frame from any other rank.
  void check_sender(int peer) const {
    if (!has(peer)) throw Error(Code::protocol, "it wrote to a group that it is not in");
  }

  ContextId context;
  std::string name;
  std::shared_ptr<const Roster> roster;
  int rank;  ///< This member's, in the group.
  const std::vector<int>& members = roster->members;
  const Topology& topology = *roster->topology;
  int member_count = static_cast<int>(members.size());
};

}  // namespace rondo::detail
