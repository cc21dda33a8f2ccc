#pragma once
#include <rondo/runtime/transport/card.hpp>

#include <string>
#include <vector>

// What a rank finds out about the machine that it is on.

namespace rondo::detail {

/// A card with this process's kernel, network namespace and cores.
Card describe_machine();
/// Whether the ranks that share this rank's kernel outnumber the cores that they may use, by their
/// affinities and by this rank's cgroup quota.
bool is_oversubscribed(const std::vector<Card>& cards, int rank);

/// A rank's place among those that may use just the cores that it may.
struct Seat {
  int place = 0;
  int ranks = 1;
};
Seat seat_of(const std::vector<Card>& cards, int rank);
/// If those ranks outnumber their cores, they are dealt out to them in turn, and this thread moves
/// to its own, without being bound there. The kernel wakes a rank on the core of the one that rang,
/// and takes tenths of a second to spread ranks that keep yielding.
void take_seat(Seat seat);

/// Raises the soft limit on descriptors, as far as the hard one allows, if a job of `ranks` needs
/// it.
void make_room_for_links(int ranks);

/// Splits "host:port" or "[v6]:port". The host may still be a name.
Endpoint parse_endpoint(const std::string& text);
/// The numeric addresses of a host. It may block, and gives none if the name is not known (yet).
std::vector<std::string> resolve(const std::string& host);
bool is_numeric(const std::string& host);
/// For "localhost" and numeric loopback addresses, but for no other name, whatever it resolves to.
bool is_loopback(const std::string& host);
/// The address that stands for all of this host's, of both families if it has IPv6.
std::string any_address();
/// The address of an interface, which may itself be an address. Throws if it has none.
std::string address_of_interface(const std::string& interface);
/// The address of the interface with the default route, or else of the first that is up and is not
/// loopback, or else loopback's.
std::string outward_address();

}  // namespace rondo::detail
