#pragma once
#include <rondo/runtime/detail/scope.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <array>
#include <functional>
#include <string_view>

// Every connection starts with this exchange, in which each side proves that it has the job's key:
//
//   visitor  a hello of fixed size: version, purpose, both ranks, a nonce, and their MAC
//   door     a verdict, a nonce of its own, and a MAC of the hello and that
//   visitor  another MAC of the same
//   door     the verdict of whoever is behind the door
//
// A farewell is only the hello and a note under a MAC, as a rank that is leaving cannot wait for
// one that is busy. To replay it is to repeat a fact that stays true.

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

enum class Purpose : std::uint8_t { join, link, pulse, farewell };

enum class Verdict : std::uint8_t {
  welcome,
  other_version,
  other_job,  ///< The key differs, or the door is another rank's.
  not_now,    ///< The other side is opening the same link.
  not_rondo,  ///< Never sent: what the visitor concludes from a strange answer.
};

struct Visit {
  Purpose purpose;
  int from;
  int to;
};

/// The visitor's side. Throws `Code::rank_lost` if the connection ends first.
Task<Verdict> knock(Socket& socket, const Key& key, Visit visit);
Task<> leave_note(Socket& socket, const Key& key, Visit visit, Bytes note);

/// A connection that has proved the key.
struct Guest {
  Socket socket;
  Visit visit{};
  std::vector<std::byte> note;

  /// The last word of the handshake. It never waits.
  void tell(Verdict verdict);
};

/// Accepts connections, and passes on those that prove the key. The others are dropped, whether
/// they send nonsense or nothing, and cannot crowd out a real one.
class Door {
 public:
  using Admit = std::function<Task<>(Guest& guest)>;

  /// The door works in tasks of `crew`, and must outlive them. A guest's connection failing ends
  /// only its own task.
  Door(Socket listener, const Key& key, int rank, Crew& crew, Admit admit);

  /// Starts on every connection that is waiting, without the delay of hearing about it.
  void let_in_waiting();

 private:
  struct Stranger : Listed<> {
    Socket* socket = nullptr;
  };

  Task<> attend();
  Task<> receive(Socket socket);
  Task<bool> question(Guest& guest);

  Socket listener_;
  Key key_;
  int rank_;
  Crew& crew_;
  Admit admit_;
  List<Stranger> strangers_;  // Those who have not yet sent a true hello, oldest first.
};

}  // namespace rondo::detail
