#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/net/frame.hpp>
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/runtime/net/tls.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>

namespace rondo::detail {
namespace {

using Nonce = std::array<unsigned char, 16>;
using Mac = Key;
using Magic = std::array<char, 8>;

constexpr Magic kMagic{'r', 'o', 'n', 'd', 'o', '\r', '\n', '\0'};

constexpr std::size_t kMostStrangers = 128;
constexpr Duration kStrangersTime = std::chrono::seconds(10);

/// Both sides start with this, in every version, so that each can tell the other what is wrong.
/// The handshake is not encrypted, so it shows the version and both ranks' numbers.
struct Preamble {
  Magic magic = kMagic;
  std::uint32_t version = kProtocolVersion;
  std::uint16_t word = 0;  // The purpose, or the verdict.
  std::uint16_t is_encrypted = 0;
};

}  // namespace

struct Hello {
  Preamble preamble;
  std::int32_t from = 0;
  std::int32_t to = 0;
  Nonce nonce{};
  Mac mac{};
};

namespace {

struct Challenge {
  Preamble preamble;
  Nonce nonce{};
  Mac mac{};
};

Mac sign_hello(const Key& key, const Hello& hello) {
  return sign(key, 'h', bytes_of(hello).first(offsetof(Hello, mac)));
}

Hello make_hello(const Key& key, Visit visit) {
  const Preamble preamble{.word = static_cast<std::uint16_t>(visit.purpose),
                          .is_encrypted = static_cast<std::uint16_t>(visit.is_encrypted)};
  Hello hello{preamble, visit.from, visit.to, random_value<Nonce>()};
  hello.mac = sign_hello(key, hello);
  return hello;
}

template <class Message>
MutableBytes after_preamble(Message& message) {
  return mutable_bytes_of(message).subspan(sizeof(Preamble));
}

void turn_away(Socket& socket, Verdict verdict, const char* why) {
  log(LogLevel::info,
      [&] { return fmt::format("turned away {}: {}", to_text(socket->remote_endpoint()), why); });
  const Preamble refusal{.word = static_cast<std::uint16_t>(verdict)};
  if (verdict != Verdict::not_rondo) socket.write_some(bytes_of(refusal));
}

}  // namespace

Task<Verdict> authenticate(Socket& socket, const Key& key, Visit visit) {
  const Hello hello = make_hello(key, visit);
  co_await socket.write(bytes_of(hello));

  Challenge challenge;
  co_await socket.read(mutable_bytes_of(challenge.preamble));
  if (challenge.preamble.magic != kMagic) co_return Verdict::not_rondo;
  if (challenge.preamble.version != kProtocolVersion) co_return Verdict::other_version;
  if (challenge.preamble.word != 0) co_return Verdict::other_job;
  co_await socket.read(after_preamble(challenge));
  if (!same_key(challenge.mac, sign(key, 'c', bytes_of(hello), bytes_of(challenge.nonce)))) {
    co_return Verdict::other_job;
  }

  const Mac proof = sign(key, 'p', bytes_of(hello), bytes_of(challenge.nonce));
  co_await socket.write(bytes_of(proof));
  if (visit.is_encrypted) {
    co_await encrypt(socket, sign(key, 't', bytes_of(hello), bytes_of(challenge.nonce)),
                     Side::dialler);
  }
  Verdict verdict{};
  co_await socket.read(mutable_bytes_of(verdict));
  co_return std::min(verdict, Verdict::not_rondo);
}

Task<> announce_exit(Socket& socket, const Key& key, Visit visit) {
  const Hello hello = make_hello(key, visit);
  co_await socket.write(bytes_of(hello));
  if (visit.is_encrypted) encrypt_one_way(socket, sign(key, 'e', bytes_of(hello)), Side::dialler);
}

const char* to_text(Verdict verdict) {
  return verdict == Verdict::other_version ? "it runs a version of rondo with another protocol"
         : verdict == Verdict::other_job   ? "it is no member of a job with this RONDO_SECRET"
                                           : "what listens there does not answer as rondo does";
}

void Connection::tell(Verdict verdict) { socket.write_some(bytes_of(verdict)); }

Acceptor::Acceptor(Socket listener, const Key& key, int rank, TaskSet& tasks, Admit admit,
                   std::optional<Key> for_applicants)
    : listener_(std::move(listener)),
      key_(key),
      for_applicants_(for_applicants),
      for_watchers_(for_applicants ? std::optional(watcher_key(*for_applicants)) : std::nullopt),
      rank_(rank),
      tasks_(tasks),
      admit_(std::move(admit)) {
  tasks_.spawn_for(nullptr, attend(), "listening");
}

Task<> Acceptor::attend() {
  while (listener_) {
    co_await listener_->wait(Socket::Event::readable);
    accept_waiting();
  }
}

bool Acceptor::accept_waiting() {
  // Bounded, so that those who are shut out get a turn in which to give back their descriptors.
  std::size_t count = 0;
  for (; listener_ && count < kMostStrangers; ++count) {
    Socket socket = listener_->try_accept();
    if (!socket) break;
    tasks_.spawn_for(nullptr, receive(std::move(socket)), "accepting a connection");
  }
  for (const Stranger& stranger : strangers_) {
    if ((*stranger.socket)->is_readable()) return true;
  }
  return count == kMostStrangers;
}

void Acceptor::stop() {
  if (listener_) listener_->wake_waiters();
  listener_ = Socket();
}

Task<> Acceptor::receive(Socket socket) {
  Connection connection;
  connection.socket = std::move(socket);
  try {
    const bool proved = co_await question(connection);
    if (proved) co_await admit_(connection);
  } catch (const Error& error) {
    if (error.code() == Code::cancelled || error.code() == Code::system) throw;
    log(LogLevel::debug, [&] { return fmt::format("dropped a connection: {}", error.what()); });
  }
}

Task<const Key*> Acceptor::read_hello(Socket& socket, Hello& hello) const {
  co_await socket.read(mutable_bytes_of(hello.preamble));
  if (hello.preamble.magic != kMagic) {
    turn_away(socket, Verdict::not_rondo, "it is not a rank");
  } else if (hello.preamble.version != kProtocolVersion) {
    turn_away(socket, Verdict::other_version, "it speaks another version of the protocol");
  } else {
    co_await socket.read(after_preamble(hello));
    const auto purpose = static_cast<Purpose>(hello.preamble.word);
    const Key& key = for_applicants_ && purpose == Purpose::apply ? *for_applicants_
                     : for_watchers_ && purpose == Purpose::watch ? *for_watchers_
                                                                  : key_;
    if (same_key(hello.mac, sign_hello(key, hello)) && (&key != &key_ || hello.to == rank_))
      co_return &key;
    turn_away(socket, Verdict::other_job, "it is of another job, or has another secret");
  }
  co_return nullptr;
}

Task<bool> Acceptor::question(Connection& connection) {
  Socket& socket = connection.socket;
  Hello hello;
  const Key* key = nullptr;
  {
    // A rank that is dropped here, because it was slow to speak, just dials again.
    Stranger stranger;
    stranger.socket = &socket;
    std::size_t ahead = 0;
    for ([[maybe_unused]] const Stranger& other : strangers_) ++ahead;
    if (ahead >= kMostStrangers) (*strangers_.pop_front().socket)->shut_down();
    strangers_.push_back(stranger);
    TimerFor limit([&socket] { socket->shut_down(); }, Timer::Kind::watchdog);
    limit.arm_in(kStrangersTime);
    key = co_await read_hello(socket, hello);
    if (key == nullptr) co_return false;
  }
  const bool is_encrypted = hello.preamble.is_encrypted != 0;
  connection.visit = {static_cast<Purpose>(hello.preamble.word), hello.from, hello.to,
                      is_encrypted};

  if (connection.visit.purpose == Purpose::exit) {
    if (is_encrypted) encrypt_one_way(socket, sign(*key, 'e', bytes_of(hello)), Side::acceptor);
    co_return true;
  }
  Challenge challenge{.nonce = random_value<Nonce>()};
  challenge.mac = sign(*key, 'c', bytes_of(hello), bytes_of(challenge.nonce));
  co_await socket.write(bytes_of(challenge));
  const Mac expected = sign(*key, 'p', bytes_of(hello), bytes_of(challenge.nonce));
  Mac proof{};
  co_await socket.read(mutable_bytes_of(proof));
  if (!same_key(proof, expected)) {
    turn_away(socket, Verdict::not_rondo, "its proof is wrong");
    co_return false;
  }
  if (is_encrypted) {
    co_await encrypt(socket, sign(*key, 't', bytes_of(hello), bytes_of(challenge.nonce)),
                     Side::acceptor);
  }
  co_return true;
}

}  // namespace rondo::detail
