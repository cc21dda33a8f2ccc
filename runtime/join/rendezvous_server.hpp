#pragma once
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/runtime/net/platform.hpp>

#include <optional>
#include <variant>

namespace rondo::detail {

/// Stands for the server in a handshake, as that is no rank.
inline constexpr int kRendezvous = -1;
inline constexpr std::size_t kLongestRecord = std::size_t{1} << 30U;

/// What a rank sends after the handshake, and what it gets back.
struct Arrival {
  int size = 0;
  PeerInfo info;
};
using RendezvousAnswer = std::variant<std::vector<std::byte>, Error>;  // A packed directory.

Key rendezvous_key(std::string_view secret, std::string_view job);

/// The server of the rendezvous: collects a PeerInfo from every rank, and gives each of them all.
///
/// Rank 0 holds one for a single round. The launcher's lasts, so that its ranks can run one job
/// after another, and keeps their connections, over which it can ask what they are waiting for.
class RendezvousServer {
 public:
  enum class Life : std::uint8_t { one_round, lasting };

  /// A further test for each connection that has passed the handshake. False turns it away.
  using Vet = std::function<Task<bool>(Connection& connection)>;

  RendezvousServer(Platform& platform, Socket listener, const Key& key, int size, Duration timeout,
                   Life life, TaskSet::Report report, Vet vet = nullptr);

  /// Fails the ranks that wait for `rank`, now or later. `how` completes "rank 3 ...".
  void rank_ended(int rank, const std::string& how);
  /// Waits until every rank that came has been answered.
  Task<> adjourned();
  /// Some lines for each rank.
  Task<std::string> ask_waits(Duration limit);
  /// Ends its tasks, which must be done before it is destroyed.
  Task<> close() { return tasks_.dismiss(); }

  /// Why ranks cannot answer, where that is known.
  std::map<int, std::string> blockages;

 private:
  struct Round;

  Task<> admit(Connection& connection);
  std::optional<Error> objection(int rank, const Arrival& arrival) const;
  Task<> take_seat(Socket& socket, int rank, const PeerInfo& info);
  Task<> stay(Socket& socket, int rank);
  Task<> keep_time(std::shared_ptr<Round> round);
  Task<> all_reported();
  std::vector<int> absent() const;
  void conclude(const RendezvousAnswer& outcome);

  Platform& platform_;
  int size_;
  Duration timeout_;
  Life life_;
  Vet vet_;
  std::shared_ptr<Round> round_;
  std::map<int, std::string> endings_;
  std::vector<Socket*> sockets_;
  std::vector<std::string> waits_;
  int unanswered_ = 0;
  WaitQueue answered_;
  TaskSet tasks_;
  Acceptor acceptor_;
};

}  // namespace rondo::detail
