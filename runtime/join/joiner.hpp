#pragma once
#include <rondo/runtime/join/applicant.hpp>
#include <rondo/runtime/join/local_secret.hpp>
#include <rondo/runtime/join/rendezvous_server.hpp>
#include <rondo/runtime/join/settings.hpp>
#include <rondo/runtime/join/store_keys.hpp>
#include <rondo/runtime/net/addresses.hpp>
#include <rondo/runtime/net/connector.hpp>

namespace rondo::detail {

/// Throws unless listening at `host` is safe or allowed: it is loopback, or there is a secret.
void check_exposure(const std::string& host, const std::string& secret, bool insecure);
/// Where to listen so as to be reached at `rendezvous`.
Endpoint listening_endpoint(const Endpoint& rendezvous);
/// Whether a rendezvous there has to make its own secret, and hand it out as a LocalSecret.
bool needs_local_secret(const std::string& host, const std::string& secret);

/// How a try at getting into a rendezvous went.
struct CallOutcome {
  std::string secret;    ///< The one that got it in.
  std::string obstacle;  ///< Or else why it did not.
};
/// One try at getting in at `place`, whose host may be a name. Gives an empty socket if a later try
/// may do better.
Task<Socket> call_rendezvous(Platform& platform, const Settings& settings, const Endpoint& place,
                             const std::string& secret, CallOutcome& outcome);
/// Repeats `call` until it gives a socket. `complaint` says why it has not, in the timeout too,
/// which blames the `holder`.
Task<Socket> keep_calling(Duration limit, std::function<Task<Socket>()> call,
                          std::function<std::string()> complaint, std::vector<int> holder);

/// A rank's way into its job: finds the rendezvous, or holds it, and trades addresses there. A
/// newcomer applies at the members instead.
class Joiner {
 public:
  Joiner(Engine& engine, Platform& platform, const Settings& settings);

  Task<JobAccess> join();
  /// Must be awaited before destruction, even if `join` failed.
  Task<> leave();
  /// What a newcomer must know, once this rank has joined.
  const std::string& secret() const noexcept { return secret_; }

 private:
  /// The rank that holds the rendezvous, if that is known.
  std::vector<int> holder() const { return std::vector(settings_.holds_rendezvous ? 0 : 1, 0); }
  Task<JobAccess> begin_job();
  /// Leaves `access` empty if the job turns out to be running.
  Task<> begin_unless_running(std::optional<JobAccess>& access);
  Task<> keep_beginning(std::optional<JobAccess>& access);
  Task<JobAccess> join_running_job();
  Task<> hold_rendezvous();
  Task<> close_rendezvous();
  Task<> find_rendezvous();
  /// Sets `call_`.
  Task<Socket> try_rendezvous();
  std::string advertised_host(const Socket& socket) const;
  /// Begins to listen, at the first call, on the network that `socket` is on.
  const PeerInfo& introduce(const Socket& socket);
  Socket listen_for_hosts(Endpoint endpoint) const;
  JobAccess grant(Welcome welcome);
  Task<JobAccess> trade_info();
  Task<> answer_questions();

  Engine& engine_;
  Platform& platform_;
  const Settings& settings_;
  std::optional<Endpoint> place_;  // Of the rendezvous. Its host may be a name.
  CallOutcome call_;
  PeerInfo info_;
  std::string secret_;
  Socket local_listener_;
  Socket tcp_listener_;
  std::optional<Applicant> applicant_;
  std::optional<LocalSecret> local_secret_;
  std::optional<StoreKeys> store_keys_;
  std::optional<RendezvousServer> server_;
  Socket socket_;  // To the rendezvous.
  TaskSet tasks_;
};

}  // namespace rondo::detail
