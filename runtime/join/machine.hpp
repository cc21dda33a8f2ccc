#pragma once
#include <rondo/runtime/net/peer_info.hpp>

#include <string>
#include <vector>

// What a rank finds out about the machine that it is on.

namespace rondo::detail {

/// A PeerInfo with this process's kernel, network namespace, cores and quota.
PeerInfo describe_machine();
/// Whether the ranks that share this rank's kernel outnumber the cores that they may use, or those
/// that share its quota outnumber that.
bool is_oversubscribed(const std::vector<PeerInfo>& peers, int rank);

/// A rank's place among those that may use just the cores that it may.
struct Seat {
  int place = 0;
  int ranks = 1;
};
Seat seat_of(const std::vector<PeerInfo>& peers, int rank);
/// If those ranks outnumber their cores, they are dealt out to them in turn, and this thread moves
/// to its own, without being bound there. The kernel wakes a rank on the core of the one that rang,
/// and takes tenths of a second to spread ranks that keep yielding.
void take_seat(Seat seat);

/// Raises the soft limit on descriptors, as far as the hard one allows, if a job of `ranks` needs
/// it.
void make_room_for_links(int ranks);

}  // namespace rondo::detail
