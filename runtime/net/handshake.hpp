#pragma once
#include <rondo/runtime/net/keys.hpp>
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/task/scope.hpp>

#include <functional>

// Every connection starts with this exchange, in which each side proves that it has the job's key:
//
//   dialler   a hello of fixed size: version, purpose, both ranks, a nonce, and their MAC
//   acceptor  a verdict, a nonce of its own, and a MAC of the hello and that
//   dialler   another MAC of the same
//   both      if the hello has asked for it, TLS's handshake, with a third such MAC as its key
//   acceptor  the verdict of its owner
//
// An exit is only the hello and a record, as a rank that is leaving cannot wait for one that is
// busy. To replay it is to repeat a fact that stays true.

namespace rondo::detail {

enum class Purpose : std::uint8_t { join, link, keepalive, exit, apply, watch };

/// Stands for both sides of an application, as a newcomer has no number and knows none, and
/// likewise for a watcher.
inline constexpr int kAnyRank = -2;

enum class Verdict : std::uint8_t {
  welcome,
  other_version,
  other_job,  ///< The key differs, or the address is another rank's.
  not_now,    ///< The other side is opening the same link.
  not_rondo,  ///< Never sent: what the dialler concludes from a strange answer.
};

/// Why a process from outside the job was turned away.
const char* to_text(Verdict verdict);

/// What a watcher proves. It cannot get back from that to the applicants' key.
inline Key watcher_key(const Key& for_applicants) { return sign(for_applicants, 'w', {}); }

struct Visit {
  Purpose purpose;
  int from;
  int to;
  bool is_encrypted;
};

// The dialler's side. Each throws `Code::rank_lost` if the connection ends first.

Task<Verdict> authenticate(Socket& socket, const Key& key, Visit visit);
/// The record may follow at any time.
Task<> announce_exit(Socket& socket, const Key& key, Visit visit);

struct Hello;

/// A connection that has proved the key.
struct Connection {
  Socket socket;
  Visit visit{};

  /// The last word of the handshake. It never waits.
  void tell(Verdict verdict);
};

/// Accepts connections, and passes on those that prove the key. The others are dropped, whether
/// they send nonsense or nothing, and cannot crowd out a real one.
class Acceptor {
 public:
  using Admit = std::function<Task<>(Connection& connection)>;

  /// It works in `tasks`, and must outlive them. A connection's failure ends only its own task.
  /// With `for_applicants`, it also takes those that prove that key, for `Purpose::apply`, and
  /// watchers.
  Acceptor(Socket listener, const Key& key, int rank, TaskSet& tasks, Admit admit,
           std::optional<Key> for_applicants = {});

  /// Starts on every connection that is waiting, without the delay of hearing about it. True if
  /// some hello has come and has yet to be read.
  bool accept_waiting();
  /// Connections that come later are refused.
  void stop();

 private:
  struct Stranger : Listed<> {
    const Socket* socket = nullptr;
  };

  Task<> attend();
  Task<> receive(Socket socket);
  /// The key that it has proved, or null if the dialler was turned away.
  Task<const Key*> read_hello(Socket& socket, Hello& hello) const;
  Task<bool> question(Connection& connection);

  Socket listener_;
  Key key_;
  std::optional<Key> for_applicants_;
  std::optional<Key> for_watchers_;
  int rank_;
  TaskSet& tasks_;
  Admit admit_;
  List<Stranger> strangers_;  // Those who have not yet sent a true hello, oldest first.
};

}  // namespace rondo::detail
