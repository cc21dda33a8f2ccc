#pragma once
#include <rondo/topology/topology.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace rondo::detail {

/// Who is in a group. It never changes.
struct Group {
  std::uint64_t channel;  ///< The same on every member, and no other group's there.
  std::string name;
  std::vector<int> members;  ///< The job's rank for each of the group's.
  int rank;                  ///< This member's, in the group.
  std::shared_ptr<const Topology> topology;

  int size() const noexcept { return static_cast<int>(members.size()); }
};

}  // namespace rondo::detail
