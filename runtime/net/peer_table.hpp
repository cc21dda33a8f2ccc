#pragma once
#include <rondo/runtime/base/rank_set.hpp>
#include <rondo/runtime/net/peer_info.hpp>

namespace rondo::detail {

/// Where each rank sits and listens: those that began the job, and the newcomers since.
class PeerTable {
 public:
  struct Newcomer {
    PeerInfo info;
    int node = 0;
    Duration learnt_at{};
  };

  /// Empty for a newcomer that has been forgotten.
  const PeerInfo& info(int rank) const;
  /// Equal for the ranks of one node, and of no other meaning.
  int node_of(int rank) const;
  bool shares_memory(int a, int b) const {
    return node_of(a) == node_of(b) && layout->within_node != "tcp";
  }
  /// Null for any other rank.
  const Newcomer* newcomer(int rank) const;

  void add(int rank, PeerInfo info, Duration now);
  void forget(const RankSet& ranks);

  /// Of the ranks that began the job.
  std::shared_ptr<const JobLayout> layout = std::make_shared<JobLayout>();

 private:
  std::map<int, Newcomer> newcomers_;
};

std::string_view name_of(Transport transport);
/// Throws unless `rank`, or a newcomer for -1, can be linked to the job whose rank 0 is `first`.
void check_fit(const PeerInfo& first, const PeerInfo& peer, int rank);

}  // namespace rondo::detail
