#pragma once
#include <rondo/topology/topology.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rondo::detail {

/// What a group's frames are addressed to. It is the same on every member, and no other group's.
struct Channel {
  enum class Use : std::uint8_t { collectives, letters, agreement };

  std::uint64_t id(Use use = Use::collectives) const noexcept {
    return std::uint64_t{epoch} << 48U | (group << 2U & 0xffff'ffff'ffffU) | static_cast<int>(use);
  }

  std::uint64_t group = 0;  ///< A hash of how it was made. Its low 46 bits count.
  /// One more after each shrink, so that nothing sent before it is taken for something sent after.
  std::uint16_t epoch = 0;
};

/// Who is in a group. It never changes.
struct Group {
  Channel channel;
  std::string name;
  std::vector<int> members;  ///< The job's rank for each of the group's.
  int rank;                  ///< This member's, in the group.
  std::shared_ptr<const Topology> topology;
  /// The group's ranks, node by node. Empty where that is their own order.
  std::vector<int> ring;
  /// The group's rank for each of the job's, or -1.
  std::vector<int> rank_of;

  int size() const noexcept { return static_cast<int>(members.size()); }
  bool has(int job_rank) const noexcept { return rank_of[job_rank] >= 0; }
  int self() const noexcept { return members[rank]; }
};

}  // namespace rondo::detail
