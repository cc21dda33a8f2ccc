#include <rondo/runtime/detail/wait.hpp>
#include <rondo/runtime/transport/fork_lock.hpp>
#include <rondo/runtime/transport/reactor.hpp>
#include <rondo/runtime/transport/socket.hpp>

#include <fmt/core.h>
#include <linux/sockios.h>
#include <poll.h>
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

std::error_code system_error(int number = errno) { return {number, std::system_category()}; }

bool is_ready(int descriptor, short events) {
  pollfd question{descriptor, events, 0};
  return ::poll(&question, 1, 0) != 0;
}

/// `name` is getsockname or getpeername.
Endpoint endpoint_by(int (*name)(int, sockaddr*, socklen_t*), int descriptor) {
  AnyStream::endpoint address;
  auto size = static_cast<socklen_t>(address.capacity());
  if (name(descriptor, address.data(), &size) != 0) return {"@"};
  address.resize(size);
  return from_asio(address);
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

  State(Reactor& owner, Descriptor socket, int address_family)
      : reactor(&owner),
        descriptor(std::move(socket)),
        watch(owner.executor().watch(descriptor.get())),
        family(address_family) {}

  Expectation& of(Event event) { return expectations[static_cast<std::size_t>(event)]; }
  template <Event kEvent>
  void happened() {
    if (reactor == nullptr) return;
    of(kEvent).pending = false;
    of(kEvent).waiters.wake_all();
    reactor->stir();
  }

  Reactor* reactor;  // Null once the socket is closed.
  Descriptor descriptor;
  std::unique_ptr<Executor::Watch> watch;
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

Socket::Socket(Reactor& reactor, Descriptor descriptor, int family, ForkLock& forks) {
  const int number = descriptor.get();
  if (family != AF_UNIX) set_option(number, IPPROTO_TCP, TCP_NODELAY, 1);
  reactor.adopt(number);
  state_ = std::make_shared<State>(reactor, std::move(descriptor), family);
  forks.list(number);
}

Socket::~Socket() {
  if (!state_) return;
  state_->reactor = nullptr;
  state_->watch.reset();
  ForkLock forks;
  forks.unlist(state_->descriptor.get());
  state_->descriptor = Descriptor();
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
  const int descriptor = made.state_->descriptor.get();
  int outcome = ::connect(descriptor, address.data(), address.size()) == 0 ? 0 : errno;
  if (outcome == EINPROGRESS) {
    while (!is_ready(descriptor, POLLOUT)) co_await made.wait(Event::writable);
    socklen_t size = sizeof outcome;
    ::getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &outcome, &size);
  }
  error = system_error(outcome);
  // With nobody listening on a port of this host, TCP can pick that very port and meet itself.
  if (!error && !endpoint.is_unix() && to_text(made.local_endpoint()) == to_text(endpoint)) {
    error = system_error(ECONNREFUSED);
  }
  if (error) co_return Socket();
  co_return made;
}

Socket Socket::try_accept() {
  ForkLock forks;
  for (;;) {
    const int result = ::accept4(state_->descriptor.get(), nullptr, nullptr, kSocketFlags);
    if (result < 0 && errno == EAGAIN) return {};
    if (result < 0 && (errno == ECONNABORTED || errno == EINTR || errno == EPROTO)) continue;
    return {*state_->reactor, Descriptor(result, "accept a connection"), state_->family, forks};
  }
}

Endpoint Socket::local_endpoint() const {
  return endpoint_by(::getsockname, state_->descriptor.get());
}

Endpoint Socket::remote_endpoint() const {
  return endpoint_by(::getpeername, state_->descriptor.get());
}

bool Socket::is_of_this_user() const {
  ucred other{};
  socklen_t size = sizeof other;
  return ::getsockopt(state_->descriptor.get(), SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 &&
         other.uid == ::geteuid();
}

std::size_t Socket::read_some(MutableBytes into) {
  if (state_->ended || into.empty()) return 0;
  const ssize_t count = ::recv(state_->descriptor.get(), into.data(), into.size(), 0);
  if (count > 0) return count;
  if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
    state_->ended =
        state_->write_error ? state_->write_error : system_error(count == 0 ? EPIPE : errno);
  }
  return 0;
}

bool Socket::is_readable() const noexcept { return is_ready(state_->descriptor.get(), POLLIN); }

std::size_t Socket::write_some(Bytes first, Bytes second) {
  if (!state_->write_error) {
    std::array pieces{iovec{const_cast<std::byte*>(first.data()), first.size()},
                      iovec{const_cast<std::byte*>(second.data()), second.size()}};
    const msghdr both{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
    const int descriptor = state_->descriptor.get();
    const ssize_t count = second.empty()
                              ? ::send(descriptor, first.data(), first.size(), MSG_NOSIGNAL)
                              : ::sendmsg(descriptor, &both, MSG_NOSIGNAL);
    if (count >= 0) return count;
    if (errno == EAGAIN || errno == EINTR) return 0;
    state_->write_error = system_error();
  }
  return first.size() + second.size();
}

const std::optional<std::error_code>& Socket::ended() const noexcept { return state_->ended; }

bool Socket::acknowledged() const {
  int unacknowledged = 0;
  return state_->write_error || ::ioctl(state_->descriptor.get(), SIOCOUTQ, &unacknowledged) != 0 ||
         unacknowledged == 0;
}

void Socket::shut_down() noexcept { ::shutdown(state_->descriptor.get(), SHUT_RDWR); }

void Socket::keep_alive(Duration limit) {
  if (state_->family == AF_UNIX) return;
  // The kernel looks once a probe, and probes in whole seconds. Aiming one probe early keeps the
  // verdict within the limit.
  const auto seconds = std::clamp<std::int64_t>(limit / std::chrono::seconds(1), 2, 86'400);
  const auto interval = std::max<std::int64_t>(1, seconds / 15);
  const auto patience_ms =
      limit == forever ? 0 : std::max<std::int64_t>(2, seconds - interval) * 1000;
  const int descriptor = state_->descriptor.get();
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(interval));
  set_option(descriptor, IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(interval));
  set_option(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(patience_ms));
  set_option(descriptor, SOL_SOCKET, SO_KEEPALIVE, limit == forever ? 0 : 1);
}

void Socket::expect(Event event) {
  if (std::exchange(state_->of(event).pending, true)) return;
  state_->watch->wait(event, event == Event::readable
                                 ? Callback::to<&State::happened<Event::readable>>(state_)
                                 : Callback::to<&State::happened<Event::writable>>(state_));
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
  if (::sendmsg(state_->descriptor.get(), &message.header, MSG_NOSIGNAL) == 1) return;
  if (errno == EPIPE || errno == ECONNRESET) throw_closed();
  throw_errno("pass shared memory to another rank");
}

bool Socket::read_byte(std::vector<Descriptor>& descriptors) {
  DescriptorMessage message;
  const auto count = ::recvmsg(state_->descriptor.get(), &message.header, MSG_CMSG_CLOEXEC);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return errno == EINTR;
  if (count <= 0) {
    state_->ended = system_error(count == 0 ? EPIPE : errno);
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
