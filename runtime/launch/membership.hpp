#pragma once
#include <rondo/runtime/launch/local_secret.hpp>
#include <rondo/runtime/launch/machine.hpp>
#include <rondo/runtime/launch/meeting.hpp>
#include <rondo/runtime/launch/settings.hpp>
#include <rondo/runtime/launch/store_keys.hpp>
#include <rondo/runtime/transport/mesh.hpp>

namespace rondo::detail {

/// Throws unless listening at `host` is safe or allowed: it is loopback, or there is a secret.
void check_exposure(const std::string& host, const std::string& secret, bool insecure);
/// Where to listen so as to be reached at `rendezvous`.
Endpoint listening_endpoint(const Endpoint& rendezvous);
/// Whether a meeting there has to make its own secret, and hand it out as a LocalSecret.
bool needs_local_secret(const std::string& host, const std::string& secret);

/// How a try at getting into a meeting went.
struct CallOutcome {
  std::string secret;    ///< The one that got it in.
  std::string obstacle;  ///< Or else why it did not.
};
/// One try at getting in at `place`, whose host may be a name. Gives an empty socket if a later try
/// may do better.
Task<Socket> call_meeting(Reactor& reactor, const Settings& settings, const Endpoint& place,
                          const std::string& secret, CallOutcome& outcome);
/// Repeats `call` until it gives a socket. `complaint` says why it has not, in the timeout too.
Task<Socket> keep_calling(Duration limit, std::function<Task<Socket>()> call,
                          std::function<std::string()> complaint);

/// A real rank's way into its job: finds the meeting, or holds it, trades cards, and keeps the
/// mesh.
class Membership {
 public:
  Membership(Engine& engine, Reactor& reactor, Settings settings);

  Task<> join();
  /// Must be awaited before destruction, even if `join` failed.
  Task<> leave();
  bool oversubscribed() const noexcept { return oversubscribed_; }
  void spread_out() const { take_seat(seat_); }

 private:
  Task<> hold_meeting();
  Task<> close_meeting();
  Task<> find_meeting();
  /// Sets `call_`.
  Task<Socket> try_meeting();
  std::string advertised_host() const;
  Task<Directory> trade_cards(Listeners& listeners, const std::string& secret);
  Task<> answer_questions();
  void start_tracing(const Directory& directory);

  Engine& engine_;
  Reactor& reactor_;
  Settings settings_;
  std::optional<Endpoint> place_;  // Of the meeting. Its host may be a name.
  CallOutcome call_;
  std::optional<LocalSecret> local_secret_;
  std::optional<StoreKeys> store_keys_;
  std::optional<Meeting> meeting_;
  Socket line_;  // To the meeting.
  std::optional<Mesh> mesh_;
  bool oversubscribed_ = false;
  Seat seat_;
  Crew crew_;
};

}  // namespace rondo::detail
