#include <rondo/runtime/concurrency.hpp>
#include <rondo/runtime/net/frame.hpp>
#include <rondo/runtime/net/handshake.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>
#include <cstddef>

namespace rondo::detail {
namespace {

using Nonce = std::array<unsigned char, 16>;
using Mac = std::array<unsigned char, 32>;
using Magic = std::array<char, 8>;

constexpr Magic kMagic{'r', 'o', 'n', 'd', 'o', '\r', '\n', '\0'};

constexpr std::size_t kMostStrangers = 128;
constexpr Duration kStrangersTime = std::chrono::seconds(10);

/// Both sides start with this, in every version, so that each can tell the other what is wrong.
struct Preamble {
  Magic magic = kMagic;
  std::uint32_t version = kProtocolVersion;
  std::uint32_t word = 0;  // The purpose, or the verdict.
};

struct Hello {
  Preamble preamble;
  std::int32_t from = 0;
  std::int32_t to = 0;
  Nonce nonce{};
  Mac mac{};
};

struct Challenge {
  Preamble preamble;
  Nonce nonce{};
  Mac mac{};
};

void start_sodium() {
  if (sodium_init() < 0) throw Error(Code::system, "cannot start libsodium");
}

/// `step` keeps the MAC of one step from passing for that of another.
Mac sign(const Key& key, char step, Bytes first, Bytes second = {}) {
  crypto_generichash_state state;
  Mac mac{};
  crypto_generichash_init(&state, key.data(), key.size(), mac.size());
  for (const Bytes part : {bytes_of(step), first, second}) {
    crypto_generichash_update(&state, reinterpret_cast<const unsigned char*>(part.data()),
                              part.size());
  }
  crypto_generichash_final(&state, mac.data(), mac.size());
  return mac;
}

Mac sign_hello(const Key& key, const Hello& hello) {
  return sign(key, 'h', bytes_of(hello).first(offsetof(Hello, mac)));
}

Hello make_hello(const Key& key, Visit visit) {
  Hello hello{{.word = static_cast<std::uint32_t>(visit.purpose)}, visit.from, visit.to};
  randombytes_buf(hello.nonce.data(), hello.nonce.size());
  hello.mac = sign_hello(key, hello);
  return hello;
}

template <class Message>
MutableBytes after_preamble(Message& message) {
  return mutable_bytes_of(message).subspan(sizeof(Preamble));
}

bool turn_away(Socket& socket, Verdict verdict, const char* why) {
  log(Level::info,
      [&] { return fmt::format("turned away {}: {}", to_text(socket->remote_endpoint()), why); });
  const Preamble refusal{.word = static_cast<std::uint32_t>(verdict)};
  if (verdict != Verdict::not_rondo) socket.write_some(bytes_of(refusal));
  return false;
}

/// False if the dialler was turned away.
Task<bool> read_hello(Socket& socket, const Key& key, int rank, Hello& hello) {
  co_await socket.read(mutable_bytes_of(hello.preamble));
  if (hello.preamble.magic != kMagic) {
    co_return turn_away(socket, Verdict::not_rondo, "it is not a rank");
  }
  if (hello.preamble.version != kProtocolVersion) {
    co_return turn_away(socket, Verdict::other_version,
                        "it speaks another version of the protocol");
  }
  co_await socket.read(after_preamble(hello));
  if (!same_key(hello.mac, sign_hello(key, hello)) || hello.to != rank) {
    co_return turn_away(socket, Verdict::other_job, "it is of another job, or has another secret");
  }
  co_return true;
}

}  // namespace

Key derive_key(std::string_view secret, std::string_view context) {
  start_sodium();
  const std::uint64_t length = context.size();
  const std::string text = fmt::format("{}{}", context, secret);
  return sign(Key{}, 'k', bytes_of(length), std::as_bytes(std::span(text)));
}

Key random_key() {
  start_sodium();
  Key key{};
  randombytes_buf(key.data(), key.size());
  return key;
}

bool same_key(const Key& a, const Key& b) {
  return sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string to_hex(const Key& key) {
  std::array<char, kTokenLength + 1> digits{};
  return sodium_bin2hex(digits.data(), digits.size(), key.data(), key.size());
}

std::string random_token() { return to_hex(random_key()); }

Task<Verdict> authenticate(const Socket& socket, const Key& key, Visit visit) {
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
  Verdict verdict{};
  co_await socket.read(mutable_bytes_of(verdict));
  co_return std::min(verdict, Verdict::not_rondo);
}

Task<Key> announce_exit(const Socket& socket, const Key& key, int from, int to) {
  const Hello hello = make_hello(key, {Purpose::exit, from, to});
  co_await socket.write(bytes_of(hello));
  co_return sign(key, 's', bytes_of(hello));
}

Task<> write_sealed(const Socket& socket, const Key& seal, Bytes record) {
  const Mac mac = sign(seal, 'r', record);
  std::vector<std::byte> whole(record.size() + sizeof mac);
  std::ranges::copy(bytes_of(mac), std::ranges::copy(record, whole.begin()).out);
  return socket.write_record(std::move(whole));
}

Task<std::vector<std::byte>> read_sealed(const Socket& socket, const Key& seal) {
  constexpr std::size_t kLongest = std::size_t{64} << 20U;
  std::vector<std::byte> record = co_await socket.read_record(kLongest);
  Mac mac{};
  if (record.size() >= sizeof mac) {
    std::memcpy(&mac, &record[record.size() - sizeof mac], sizeof mac);
    record.resize(record.size() - sizeof mac);
  }
  if (!same_key(mac, sign(seal, 'r', record))) throw Error(Code::protocol, "its proof is wrong");
  co_return record;
}

void Connection::tell(Verdict verdict) { socket.write_some(bytes_of(verdict)); }

Acceptor::Acceptor(Socket listener, const Key& key, int rank, TaskSet& tasks, Admit admit)
    : listener_(std::move(listener)),
      key_(key),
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
    log(Level::debug, [&] { return fmt::format("dropped a connection: {}", error.what()); });
  }
}

Task<bool> Acceptor::question(Connection& connection) {
  Socket& socket = connection.socket;
  Hello hello;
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
    const bool known = co_await read_hello(socket, key_, rank_, hello);
    if (!known) co_return false;
  }
  connection.visit = {static_cast<Purpose>(hello.preamble.word), hello.from, hello.to};

  if (connection.visit.purpose == Purpose::exit) {
    connection.seal = sign(key_, 's', bytes_of(hello));
    co_return true;
  }
  Challenge challenge;
  randombytes_buf(challenge.nonce.data(), challenge.nonce.size());
  challenge.mac = sign(key_, 'c', bytes_of(hello), bytes_of(challenge.nonce));
  co_await socket.write(bytes_of(challenge));
  const Mac expected = sign(key_, 'p', bytes_of(hello), bytes_of(challenge.nonce));
  Mac proof{};
  co_await socket.read(mutable_bytes_of(proof));
  co_return same_key(proof, expected) ||
      turn_away(socket, Verdict::not_rondo, "its proof is wrong");
}

}  // namespace rondo::detail
