#pragma once
#include <rondo/runtime/base/limits.hpp>
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/options.hpp>

#include <string_view>

namespace rondo::detail {

/// All that a real rank needs to know, from its options and its environment. The defaults are those
/// of a job of one.
struct Settings {
  int rank = 0;
  int size = 1;
  std::string rendezvous;
  /// Whether this rank is the one that listens there, where that need not be rank 0.
  std::optional<bool> holds_rendezvous;
  std::shared_ptr<Store> store;
  /// Where a newcomer applies. With a rendezvous too, it begins the job there unless that is
  /// running, and otherwise its rank is -1.
  std::vector<Endpoint> join;
  std::string secret;
  /// Tells apart jobs that share a secret and an address.
  std::string job;
  /// Where `rondo run` takes notes, if it has started this rank.
  std::string launcher;
  /// Whether the launcher says that every rank is on this machine.
  bool one_machine = false;
  bool insecure = false;
  bool encrypt = true;
  std::string interface;
  std::uint16_t port = 0;
  std::string node;
  Transport transport = Transport::automatic;
  Duration host_timeout = std::chrono::seconds(30);
  Limits limits;
  std::string trace;

  bool alone() const { return rendezvous.empty() && !store && join.empty(); }
};

/// What the variables say that do not depend on who started the process, or else the defaults.
Settings settings_from_environment();
/// Throws `Code::invalid_argument` for options, or an environment, that are wrong or half set.
Settings settle(const Options& options);

}  // namespace rondo::detail
