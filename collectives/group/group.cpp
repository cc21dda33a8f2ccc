#include <rondo/collectives/group/group.hpp>
#include <rondo/runtime/net/peer_table.hpp>

#include <algorithm>
#include <numeric>

namespace rondo::detail {
namespace {

/// Two hosts are taken to be no farther apart than by way of the rendezvous. Each step of depth
/// keeps 512 KiB more in flight, which is enough for 10 Gbit/s and 400 µs of round trip.
int depth_for(const PeerTable& peers, const std::vector<int>& leaders) {
  constexpr Duration kRoundTripAStep = std::chrono::microseconds(400);
  constexpr std::int64_t kDeepest = 64;
  if (leaders.size() < 2) return 1;
  std::vector<std::int64_t> trips;
  trips.reserve(leaders.size());
  for (const int leader : leaders) trips.push_back(peers.info(leader).round_trip_ns);
  std::ranges::partial_sort(trips, trips.begin() + 2, std::greater());
  const std::int64_t steps = Duration(trips[0] + trips[1]) / kRoundTripAStep;
  return static_cast<int>(std::clamp<std::int64_t>(steps, 1, kDeepest));
}

}  // namespace

Roster::Roster(const PeerTable& peers, std::vector<int> ranks)
    : members(std::move(ranks)),
      set(RankSet::of(members)),
      topology(topology_in(peers, members)),
      nodes(topology->nodes),
      ring(topology->consecutive ? std::vector<int>() : topology->ranks_by_node()),
      by_job_rank(members.size()) {
  for (std::vector<int>& node : nodes) {
    for (int& rank : node) rank = members[rank];
    leaders.push_back(node.front());
  }
  depth = depth_for(peers, leaders);
  std::iota(by_job_rank.begin(), by_job_rank.end(), 0);
  std::ranges::sort(by_job_rank, {}, [this](int rank) { return members[rank]; });
}

int Roster::rank_of(int member) const {
  return *std::ranges::lower_bound(by_job_rank, member, {},
                                   [this](int rank) { return members[rank]; });
}

}  // namespace rondo::detail
