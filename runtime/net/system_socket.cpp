#include <rondo/runtime/net/fork_lock.hpp>
#include <rondo/runtime/net/path.hpp>
#include <rondo/runtime/net/system_socket.hpp>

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

class SystemSocket final : public SocketEnd, public std::enable_shared_from_this<SystemSocket> {
 public:
  /// `forks` has been held since the descriptor was made.
  static Socket adopt(Reactor& reactor, Descriptor descriptor, int family, ForkLock& forks) {
    const int number = descriptor.get();
    if (family != AF_UNIX) set_option(number, IPPROTO_TCP, TCP_NODELAY, 1);
    reactor.adopt(number);
    auto end = std::make_shared<SystemSocket>(reactor, std::move(descriptor), family);
    forks.list(number);
    return Socket(std::move(end));
  }
  static int number_of(const Socket& socket) {
    return static_cast<SystemSocket&>(*socket).descriptor_.get();
  }

  SystemSocket(Reactor& reactor, Descriptor descriptor, int family)
      : reactor_(&reactor),
        descriptor_(std::move(descriptor)),
        watch_(reactor.executor().watch(descriptor_.get())),
        family_(family) {}

  Socket try_accept() override {
    ForkLock forks;
    for (;;) {
      const int result = ::accept4(descriptor_.get(), nullptr, nullptr, kSocketFlags);
      if (result < 0 && errno == EAGAIN) return {};
      if (result < 0 && (errno == ECONNABORTED || errno == EINTR || errno == EPROTO)) continue;
      return adopt(*reactor_, Descriptor(result, "accept a connection"), family_, forks);
    }
  }

  Endpoint local_endpoint() const override { return endpoint_by(::getsockname, descriptor_.get()); }
  Endpoint remote_endpoint() const override {
    return endpoint_by(::getpeername, descriptor_.get());
  }
  Duration round_trip() const override { return round_trip_of(descriptor_.get()); }

  std::size_t read_some(MutableBytes into) override {
    if (ended || into.empty()) return 0;
    const ssize_t count = ::recv(descriptor_.get(), into.data(), into.size(), 0);
    if (count > 0) return count;
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
      ended = write_error ? write_error : system_error(count == 0 ? EPIPE : errno);
    }
    return 0;
  }

  std::size_t write_some(Bytes first, Bytes second) override {
    if (!write_error) {
      std::array pieces{iovec{const_cast<std::byte*>(first.data()), first.size()},
                        iovec{const_cast<std::byte*>(second.data()), second.size()}};
      const msghdr both{.msg_iov = pieces.data(), .msg_iovlen = pieces.size()};
      const ssize_t count =
          second.empty() ? ::send(descriptor_.get(), first.data(), first.size(), MSG_NOSIGNAL)
                         : ::sendmsg(descriptor_.get(), &both, MSG_NOSIGNAL);
      if (count >= 0) return count;
      if (errno == EAGAIN || errno == EINTR) return 0;
      write_error = system_error();
    }
    return first.size() + second.size();
  }

  bool is_readable() const noexcept override { return is_ready(descriptor_.get(), POLLIN); }

  bool acknowledged() const override {
    int unacknowledged = 0;
    // With no events asked for, poll reports only a connection that has been reset.
    return family_ == AF_UNIX || write_error ||
           ::ioctl(descriptor_.get(), SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0 ||
           is_ready(descriptor_.get(), 0);
  }

  void shut_down() noexcept override { ::shutdown(descriptor_.get(), SHUT_RDWR); }

  void keep_alive(Duration limit) override {
    if (family_ == AF_UNIX) return;
    // The kernel looks once a probe, and probes in whole seconds. Aiming one probe early keeps the
    // verdict within the limit.
    const auto seconds = std::clamp<std::int64_t>(limit / std::chrono::seconds(1), 2, 86'400);
    const auto interval = std::max<std::int64_t>(1, seconds / 15);
    const auto limit_ms =
        limit == forever ? 0 : std::max<std::int64_t>(2, seconds - interval) * 1000;
    const int number = descriptor_.get();
    set_option(number, IPPROTO_TCP, TCP_KEEPIDLE, static_cast<int>(interval));
    set_option(number, IPPROTO_TCP, TCP_KEEPINTVL, static_cast<int>(interval));
    set_option(number, IPPROTO_TCP, TCP_USER_TIMEOUT, static_cast<int>(limit_ms));
    set_option(number, SOL_SOCKET, SO_KEEPALIVE, limit == forever ? 0 : 1);
  }

 private:
  template <Event kEvent>
  void fired() {
    if (reactor_ == nullptr) return;
    happened(kEvent);
    reactor_->stir();
  }

  void watch(Event event) override {
    watch_->wait(event,
                 event == Event::readable
                     ? Callback::to<&SystemSocket::fired<Event::readable>>(shared_from_this())
                     : Callback::to<&SystemSocket::fired<Event::writable>>(shared_from_this()));
  }

  void close() noexcept override {
    reactor_ = nullptr;
    watch_.reset();
    ForkLock forks;
    forks.unlist(descriptor_.get());
    descriptor_ = Descriptor();
  }

  Reactor* reactor_;  // Null once the socket is closed.
  Descriptor descriptor_;
  std::unique_ptr<Executor::Watch> watch_;
  int family_;
};

}  // namespace

Socket system_listen(Reactor& reactor, const Endpoint& endpoint) {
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
  return SystemSocket::adopt(reactor, std::move(descriptor), family, forks);
}

Task<Socket> system_connect(Reactor& reactor, const Endpoint& endpoint, Duration silence,
                            std::error_code& error) {
  const AnyStream::endpoint address = to_asio(endpoint);
  const int family = address.protocol().family();
  Socket made = [&] {
    ForkLock forks;
    return SystemSocket::adopt(reactor, open_socket(family), family, forks);
  }();
  made->keep_alive(silence);

  const int descriptor = SystemSocket::number_of(made);
  int outcome = ::connect(descriptor, address.data(), address.size()) == 0 ? 0 : errno;
  if (outcome == EINPROGRESS) {
    while (!is_ready(descriptor, POLLOUT)) co_await made->wait(Socket::Event::writable);
    socklen_t size = sizeof outcome;
    ::getsockopt(descriptor, SOL_SOCKET, SO_ERROR, &outcome, &size);
  }
  error = system_error(outcome);
  // With nobody listening on a port of this host, TCP can pick that very port and meet itself.
  if (!error && !endpoint.is_unix() && to_text(made->local_endpoint()) == to_text(endpoint)) {
    error = system_error(ECONNREFUSED);
  }
  if (error) co_return Socket();
  co_return made;
}

bool is_of_this_user(const Socket& socket) {
  ucred other{};
  socklen_t size = sizeof other;
  return ::getsockopt(SystemSocket::number_of(socket), SOL_SOCKET, SO_PEERCRED, &other, &size) ==
             0 &&
         other.uid == ::geteuid();
}

void send_descriptor(const Socket& socket, const Descriptor& descriptor) {
  DescriptorMessage message;
  cmsghdr* control = CMSG_FIRSTHDR(&message.header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(sizeof(int));
  const int number = descriptor.get();
  std::memcpy(CMSG_DATA(control), &number, sizeof number);
  if (::sendmsg(SystemSocket::number_of(socket), &message.header, MSG_NOSIGNAL) == 1) return;
  // The reading side reports a peer that has gone, with its name.
  if (errno != EPIPE && errno != ECONNRESET) throw_errno("pass shared memory to another rank");
}

bool read_byte(const Socket& socket, std::vector<Descriptor>& descriptors) {
  DescriptorMessage message;
  const auto count = ::recvmsg(SystemSocket::number_of(socket), &message.header, MSG_CMSG_CLOEXEC);
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return errno == EINTR;
  if (count <= 0) {
    socket->ended = system_error(count == 0 ? EPIPE : errno);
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

Task<Descriptor> receive_descriptor(const Socket& socket) {
  std::vector<Descriptor> one;
  while (one.empty()) {
    if (read_byte(socket, one)) continue;
    if (socket->ended) Socket::throw_closed();
    co_await socket->wait(Socket::Event::readable);
  }
  co_return std::move(one.front());
}

}  // namespace rondo::detail
