#include <rondo/collectives/group/group.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::detail {

Roster::Roster(const Layout& layout, std::vector<int> ranks)
    : members(std::move(ranks)),
      set(RankSet::of(members)),
      topology(topology_in(layout, members)),
      nodes(topology->nodes),
      ring(topology->consecutive ? std::vector<int>() : topology->ranks_by_node()),
      by_job_rank(members.size()) {
  for (std::vector<int>& node : nodes) {
    for (int& rank : node) rank = members[rank];
    leaders.push_back(node.front());
  }
  std::iota(by_job_rank.begin(), by_job_rank.end(), 0);
  std::ranges::sort(by_job_rank, {}, [this](int rank) { return members[rank]; });
}

int Roster::rank_of(int member) const {
  return *std::ranges::lower_bound(by_job_rank, member, {},
                                   [this](int rank) { return members[rank]; });
}

}  // namespace rondo::detail
