#pragma once
#include <rondo/runtime/transport/card.hpp>
#include <rondo/runtime/transport/handshake.hpp>

#include <optional>
#include <variant>

namespace rondo::detail {

/// The door of a meeting is no rank's.
inline constexpr int kMeetingDoor = -1;
inline constexpr std::size_t kLongestRecord = std::size_t{1} << 30U;

/// What a rank sends after the handshake, and what it gets back.
struct Arrival {
  int size = 0;
  Card card;
};
using Outcome = std::variant<Directory, Error>;

Key meeting_key(std::string_view secret, std::string_view job);

/// The server of the rendezvous: collects a card from every rank and gives each of them all.
///
/// Rank 0 holds one for a single round. The launcher's lasts, so that its ranks can run one job
/// after another, and keeps their connections, over which it can ask what they are waiting for.
class Meeting {
 public:
  enum class Life : std::uint8_t { one_round, lasting };

  /// A further test for each guest that has passed the door. False turns it away.
  using Vet = std::function<Task<bool>(Guest& guest)>;

  Meeting(Socket listener, const Key& key, int size, Duration timeout, Life life,
          Crew::Report report, Vet vet = nullptr);

  /// Fails the ranks that wait for `rank`, now or later. `how` completes "rank 3 ...".
  void rank_ended(int rank, const std::string& how);
  /// Waits until every rank that came has been answered.
  Task<> adjourned();
  /// Some lines for each rank.
  Task<std::string> ask_waits(Duration patience);
  /// Ends the meeting's tasks, which must be done before it is destroyed.
  Task<> close() { return crew_.dismiss(); }

 private:
  struct Round;

  Task<> admit(Guest& guest);
  std::optional<Error> objection(int rank, const Arrival& arrival) const;
  Task<> take_seat(Socket& socket, int rank, const Card& card);
  Task<> stay(Socket& socket, int rank);
  Task<> keep_time(std::shared_ptr<Round> round);
  Task<> all_reported();
  std::vector<int> absent() const;
  void conclude(const Outcome& outcome);

  int size_;
  Duration timeout_;
  Life life_;
  Vet vet_;
  std::shared_ptr<Round> round_;
  std::vector<std::string> endings_;
  std::vector<Socket*> lines_;
  std::vector<std::string> waits_;
  int unanswered_ = 0;
  WaitQueue answered_;
  Crew crew_;
  Door door_;
};

}  // namespace rondo::detail
