#pragma once
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/runtime/net/membership.hpp>
#include <rondo/runtime/net/peer_table.hpp>

#include <variant>

// A process that wants to join a running job *applies* at one member or at several: it proves the
// job's secret and sends its PeerInfo. Each answers with the addresses of more members, and later
// with a Welcome, once the members have agreed to admit it and have given it a number.

namespace rondo::detail {

/// The group that admits newcomers: the world, and then each that takes its place.
struct Lineup {
  std::vector<int> members;
  std::vector<std::byte> group;  ///< What else a newcomer needs in order to make it.
};

struct Welcome {
  int rank = 0;
  int numbered = 0;
  Key key{};
  std::vector<std::byte> directory;   ///< Packed, as the rendezvous gave it.
  std::map<int, PeerInfo> newcomers;  ///< Those among the members.
  Lineup lineup;
};
using AnswerToApplicant = std::variant<std::vector<Endpoint>, Welcome, Error>;

/// A member's side of joining.
class Admissions {
 public:
  enum class Standing : std::uint8_t { closed, member, left, finished };
  /// In one agreement. Any more wait for the next.
  static constexpr std::size_t kMostAtOnce = 64;

  Admissions(Engine& engine, Membership& membership, PeerTable& peers)
      : engine_(engine), membership_(membership), peers_(peers) {}

  /// `common` holds what every newcomer is told, and for a newcomer, all that it was told.
  void begin(Welcome common);
  /// Serves one applicant, until it has its answer or has gone.
  Task<> hear(Connection& connection, Duration host_timeout);

  /// The program has shown that it admits newcomers.
  void open();
  bool has_applicants() const noexcept { return !applications_.empty(); }
  /// Those that have waited longest.
  std::vector<PeerInfo> applicants() const;
  /// For newcomers that the members have agreed on, whose numbers begin at `first`.
  void learn(int first, const std::vector<PeerInfo>& newcomers);
  /// Welcomes the newcomers among its members, and has all other ranks retired.
  void line_up(Lineup lineup);
  /// `how` is `left`, or `finished` if the job has.
  void close(Standing how);

  Standing standing() const noexcept { return standing_; }
  const Lineup& lineup() const noexcept { return common_.lineup; }
  /// Of this member and of some others.
  std::vector<Endpoint> addresses() const;
  /// Called for each new standing or lineup.
  std::function<void()> on_change;

 private:
  struct Application : Listed<> {
    PeerInfo info;
  };

  /// The member that listens where `info` does, or -1.
  int member_with(const PeerInfo& info) const;
  Task<> await_answer(const PeerInfo& info);
  Welcome welcome(int rank) const;

  Engine& engine_;
  Membership& membership_;
  PeerTable& peers_;
  Welcome common_;
  Standing standing_ = Standing::closed;
  List<Application> applications_;
  WaitQueue changed_;
};

}  // namespace rondo::detail
