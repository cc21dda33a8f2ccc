#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/transport/fork_lock.hpp>
#include <rondo/runtime/transport/reactor.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <fmt/core.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <asio/generic/stream_protocol.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/local/stream_protocol.hpp>

#include <algorithm>
#include <array>

namespace rondo::detail {
namespace {

using AnyStream = asio::generic::stream_protocol;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

AnyStream::endpoint to_asio(const Endpoint& endpoint) {
  if (endpoint.is_unix()) {
    return asio::local::stream_protocol::endpoint('\0' + endpoint.host.substr(1));
  }
  asio::error_code error;
  const auto address = asio::ip::make_address(endpoint.host, error);
  if (error) throw Error(Code::invalid_argument, fmt::format("{} is no IP address", endpoint.host));
  return asio::ip::tcp::endpoint(address, endpoint.port);
}

Endpoint from_asio(const AnyStream::endpoint& generic) {
  if (generic.protocol().family() == AF_UNIX) return {"@"};
  asio::ip::tcp::endpoint endpoint;
  std::memcpy(endpoint.data(), generic.data(), std::min(generic.size(), endpoint.capacity()));
  asio::ip::address address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  }
  return {address.to_string(), endpoint.port()};
}

Descriptor open_socket(int family) {
  return {::socket(family, SOCK_STREAM | kSocketFlags, 0), "open a socket"};
}

void set_option(int descriptor, int level, int name, int value) {
  if (::setsockopt(descriptor, level, name, &value, sizeof value) != 0) {
    throw_errno("set a socket's option");
  }
}

[[noreturn]] void throw_closed() { throw Error(Code::rank_lost, "the connection was closed"); }

/// A one-byte message with room for a descriptor.
struct DescriptorMessage {
  DescriptorMessage() {
    header.msg_iov = &piece;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  char byte = 0;
  iovec piece{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

std::string to_text(const Endpoint& endpoint) {
  if (endpoint.is_unix()) return endpoint.host;
  const bool v6 = endpoint.host.find(':') != std::string::npos;
  return fmt::format("{}{}{}:{}", v6 ? "[" : "", endpoint.host, v6 ? "]" : "", endpoint.port);
}

struct Socket::State {
  struct Expectation {
    bool pending = false;
    WaitQueue waiters;
  };

  State(Reactor& owner, int address_family)
      : reactor(&owner), socket(owner.executor()), family(address_family) {}

  Expectation& of(Event event) { return expectations[static_cast<std::size_t>(event)]; }
  void happened(Event event) {
    if (reactor == nullptr) return;
    of(event).pending = false;
    of(event).waiters.wake_all();
    reactor->stir();
  }

  Reactor* reactor;  // Null once the socket is closed.
  AnyStream::socket socket;
  int family;
  std::array<Expectation, 2> expectations;
  std::optional<std::error_code> ended;
  std::error_code write_error;
};

Socket::Socket() = default;
Socket::Socket(Socket&& other) noexcept = default;

Socket& Socket::operator=(Socket&& other) noexcept {
  const Socket old(std::move(*this));
  state_ = std::move(other.state_);
  return *this;
}

Socket::Socket(Reactor& reactor, Descriptor descriptor, int family, ForkLock& forks)
    : state_(std::make_shared<State>(reactor, family)) {
  if (family != AF_UNIX) set_option(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, 1);
  state_->socket.assign(AnyStream(family, 0), descriptor.get());
  const int number = descriptor.release();
  state_->socket.non_blocking(true);
  reactor.adopt(number);
  forks.list(number);
}

Socket::~Socket() {
  if (!state_) return;
  state_->reactor = nullptr;
  ForkLock forks;
  forks.unlist(state_->socket.native_handle());
  asio::error_code ignored;
  state_->socket.close(ignored);
}

Socket Socket::listen(Reactor& reactor, const Endpoint& endpoint) {
  const AnyStream::endpoint address = to_asio(endpoint);
  const int family = address.protocol().family();
  ForkLock forks;
  Descriptor descriptor = open_socket(family);
  if (endpoint.port != 0) set_option(descriptor.get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (family == AF_INET6) set_option(descriptor.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (::bind(descriptor.get(), address.data(), address.size()) != 0 ||
      ::listen(descriptor.get(), SOMAXCONN) != 0) {
    throw_errno(fmt::format("listen on {}", to_text(endpoint)));
  }
  return {reactor, std::move(descriptor), family, forks};
}

Task<Socket> Socket::connect(Reactor& reactor, const Endpoint& endpoint, Duration silence,
                             std::error_code& error) {
  const AnyStream::endpoint address = to_asio(endpoint);
  const int family = address.protocol().family();
  Socket made = [&] {
    ForkLock forks;
    return Socket(reactor, open_socket(family), family, forks);
  }();
  made.keep_alive(silence);
  State& state = *made.state_;
  state.of(Event::writable).pending = true;
  state.socket.async_connect(address, [shared = made.state_](asio::error_code outcome) {
    shared->write_error = outcome;
    shared->happened(Event::writable);
  });
  co_await made.wait(Event::writable);
  error = state.write_error;
  // With nobody listening on a port of this host, TCP can pick that very port and meet itself.
  if (!error && !endpoint.is_unix() && to_text(made.local_endpoint()) == to_text(endpoint)) {
    error = asio::error::connection_refused;
  }
  if (error) co_return Socket();
  co_return made;
}

Socket Socket::try_accept() {
  ForkLock forks;
  for (;;) {
    const int result = ::accept4(state_->socket.native_handle(), nullptr, nullptr, kSocketFlags);
    if (result < 0 && errno == EAGAIN) return {};
    if (result < 0 && (errno == ECONNABORTED || errno == EINTR || errno == EPROTO)) continue;
    return {*state_->reactor, Descriptor(result, "accept a connection"), state_->family, forks};
  }
}

Endpoint Socket::local_endpoint() const { return from_asio(state_->socket.local_endpoint()); }

Endpoint Socket::remote_endpoint() const {
  asio::error_code error;
  const AnyStream::endpoint remote = state_->socket.remote_endpoint(error);
  return error ? Endpoint{"@"} : from_asio(remote);
}

std::size_t Socket::read_some(MutableBytes into) {
  if (state_->ended) return 0;
  asio::error_code error;
  const std::size_t count = state_->socket.read_some(asio::buffer(into.data(), into.size()), error);
  if (error && error != asio::error::would_block && error != asio::error::interrupted) {
    state_->ended = state_->write_error ? state_->write_error : error;
  }
  return count;
}

bool Socket::is_readable() const noexcept {
  pollfd question{state_->socket.native_handle(), POLLIN, 0};
  return ::poll(&question, 1, 0) != 0;
}

std::size_t Socket::write_some(Bytes first, Bytes second) {
  if (!state_->write_error) {
    asio::error_code error;
    const asio::const_buffer one(first.data(), first.size());
    const std::array both{one, asio::const_buffer(second.data(), second.size())};
    const std::size_t count = second.empty() ? state_->socket.write_some(one, error)
                                             : state_->socket.write_some(both, error);
    if (!error || error == asio::error::would_block || error == asio::error::interrupted) {
      return count;
    }
    state_->write_error = error;
  }
  return first.size() + second.size();
}

const std::optional<std::error_code>& Socket::ended() const noexcept { return state_->ended; }

bool Socket::acknowledged() const {
  int unacknowledged = 0;
  return state_->write_error ||
         ::ioctl(state_->socket.native_handle(), SIOCOUTQ, &unacknowledged) != 0 ||
         unacknowledged == 0;
}

void Socket::shut_down() noexcept { ::shutdown(state_->socket.native_handle(), SHUT_RDWR); }

void Socket::keep_alive(Duration limit) {
  if (state_->family == AF_UNIX) return;
  // The kernel looks once a probe, and probes in whole seconds. Aiming one probe early keeps the
  // verdict within the limit.
  const auto seconds = std::clamp<std::int64_t>(limit / std::chrono::seconds(1), 2, 86'400);
  const auto interval = std::max<std::int64_t>(1, seconds / 15);
  const auto patience_ms =
      limit == forever ? 0 : std::max<std::int64_t>(2, seconds - interval) * 1000;
  const int descriptor = state_->socket.native_handle();
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(interval));
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(interval));
  set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(patience_ms));
  set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, limit == forever ? 0 : 1);
}

void Socket::expect(Event event) {
  if (std::exchange(state_->of(event).pending, true)) return;
  state_->socket.async_wait(
      event == Event::readable ? asio::socket_base::wait_read : asio::socket_base::wait_write,
      [state = state_, event](asio::error_code) { state->happened(event); });
}

bool Socket::expects(Event event) const noexcept { return state_->of(event).pending; }

Task<> Socket::wait(Event event, const char* what) {
  expect(event);
  co_await state_->of(event).waiters.wait(what);
}

Task<> Socket::read(MutableBytes into) {
  while (!into.empty()) {
    const std::size_t count = read_some(into);
    into = into.subspan(count);
    if (ended()) throw_closed();
    if (count == 0) co_await wait(Event::readable);
  }
}

Task<> Socket::write(Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t count = write_some(bytes);
    bytes = bytes.subspan(count);
    if (state_->write_error) throw_closed();
    if (count == 0) co_await wait(Event::writable);
  }
}

Task<std::vector<std::byte>> Socket::read_record(std::size_t limit) {
  std::uint32_t size = 0;
  co_await read(mutable_bytes_of(size));
  if (size > limit) throw Error(Code::protocol, fmt::format("a record claims {} bytes", size));
  std::vector<std::byte> record(size);
  co_await read(record);
  co_return record;
}

Task<> Socket::write_record(std::vector<std::byte> record) {
  const auto size = static_cast<std::uint32_t>(record.size());
  const Bytes prefix = bytes_of(size);
  record.insert(record.begin(), prefix.begin(), prefix.end());
  co_await write(record);
}

void Socket::send_descriptor(const Descriptor& descriptor) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = descriptor.get();
  std::memcpy(CMSG_DATA(control), &number, sizeof number);
  if (::sendmsg(state_->socket.native_handle(), &message.header, MSG_NOSIGNAL) == 1) return;
  if (errno == EPIPE || errno == ECONNRESET) throw_closed();
  throw_errno("pass shared memory to another rank");
}

bool Socket::read_byte(std::vector<Descriptor>& descriptors) {
  DescriptorMessage message;
  const auto count = ::recvmsg(state_->socket.native_handle(), &message.header, MSG_CMSG_CLOEXEC);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return errno == EINTR;
  if (count <= 0) {
    state_->ended = std::error_code(count == 0 ? EPIPE : errno, std::system_category());
    return false;
  }
  const cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  if (control == nullptr && (message.header.msg_flags & MSG_CTRUNC) == 0) return true;
  int number = -1;
  errno = EMFILE;  // The one reason for which the kernel drops a descriptor on the way.
  if (control != nullptr) std::memcpy(&number, CMSG_DATA(control), sizeof number);
  descriptors.emplace_back(number, "take shared memory from another rank");
  return true;
}

Task<Descriptor> Socket::receive_descriptor() {
  std::vector<Descriptor> one;
  while (one.empty()) {
    if (read_byte(one)) continue;
    if (ended()) throw_closed();
    co_await wait(Event::readable);
  }
  co_return std::move(one.front());
}

}  // namespace rondo::detail
