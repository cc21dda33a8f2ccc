#pragma once
#include <rondo/runtime/net/socket.hpp>
#include <rondo/runtime/task/scope.hpp>

#include <array>
#include <functional>
#include <string_view>

// Every connection starts with this exchange, in which each side proves that it has the job's key:
//
//   dialler   a hello of fixed size: version, purpose, both ranks, a nonce, and their MAC
//   acceptor  a verdict, a nonce of its own, and a MAC of the hello and that
//   dialler   another MAC of the same
//   acceptor  the verdict of its owner
//
// An exit is only the hello and a record under a MAC, as a rank that is leaving cannot wait for one
// that is busy. To replay it is to repeat a fact that stays true.

namespace rondo::detail {

using Key = std::array<unsigned char, 32>;
/// `context` keeps apart the keys that are made of one secret.
Key derive_key(std::string_view secret, std::string_view context);
Key random_key();
/// In constant time.
bool same_key(const Key& a, const Key& b);
std::string to_hex(const Key& key);
/// A random key, as that many hexadecimal digits.
std::string random_token();
inline constexpr std::size_t kTokenLength = 2 * sizeof(Key);

enum class Purpose : std::uint8_t { join, link, keepalive, exit };

enum class Verdict : std::uint8_t {
  welcome,
  other_version,
  other_job,  ///< The key differs, or the address is another rank's.
  not_now,    ///< The other side is opening the same link.
  not_rondo,  ///< Never sent: what the dialler concludes from a strange answer.
};

struct Visit {
  Purpose purpose;
  int from;
  int to;
};

// The dialler's side. Each throws `Code::rank_lost` if the connection ends first.

Task<Verdict> authenticate(const Socket& socket, const Key& key, Visit visit);
/// Gives the seal for the record that may follow.
Task<Key> announce_exit(const Socket& socket, const Key& key, int from, int to);
Task<> write_sealed(const Socket& socket, const Key& seal, Bytes record);
/// Throws `Code::protocol` if the seal is broken.
Task<std::vector<std::byte>> read_sealed(const Socket& socket, const Key& seal);

/// A connection that has proved the key.
struct Connection {
  Socket socket;
  Visit visit{};
  Key seal{};  ///< For an exit.

  /// The last word of the handshake. It never waits.
  void tell(Verdict verdict);
};

/// Accepts connections, and passes on those that prove the key. The others are dropped, whether
/// they send nonsense or nothing, and cannot crowd out a real one.
class Acceptor {
 public:
  using Admit = std::function<Task<>(Connection& connection)>;

  /// It works in `tasks`, and must outlive them. A connection's failure ends only its own task.
  Acceptor(Socket listener, const Key& key, int rank, TaskSet& tasks, Admit admit);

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
  Task<bool> question(Connection& connection);

  Socket listener_;
  Key key_;
  int rank_;
  TaskSet& tasks_;
  Admit admit_;
  List<Stranger> strangers_;  // Those who have not yet sent a true hello, oldest first.
};

}  // namespace rondo::detail
