#pragma once
#include <rondo/runtime/detail/bytes.hpp>
#include <rondo/runtime/detail/executor.hpp>
#include <rondo/runtime/task.hpp>
#include <rondo/runtime/time.hpp>
#include <rondo/runtime/transport/descriptor.hpp>

#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace rondo::detail {

class ForkLock;
class Reactor;

/// A numeric IP address and a port, or "@name" for an abstract Unix socket, which leaves no file.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  bool is_unix() const { return host.starts_with('@'); }
};

/// "host:port", with an IPv6 host in brackets.
std::string to_text(const Endpoint& endpoint);

/// A non-blocking stream socket, with waits that are a rank's. No child process gets it.
class Socket {
 public:
  /// Port 0 picks a free one.
  static Socket listen(Reactor& reactor, const Endpoint& endpoint);
  /// On failure, sets `error` and gives an empty socket. Running out of descriptors throws.
  /// `silence` is as for `keep_alive`, and holds from the first packet.
  static Task<Socket> connect(Reactor& reactor, const Endpoint& endpoint, Duration silence,
                              std::error_code& error);

  Socket();
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// An empty socket if nobody is waiting.
  Socket try_accept();
  Endpoint local_endpoint() const;
  Endpoint remote_endpoint() const;
  /// For a Unix socket: whether the process at its other end has this one's effective user.
  bool is_of_this_user() const;

  // These move what they can at once. After the connection has ended, writes are thrown away, so
  // that the reading side, which may still have frames to give, is the one to report it.
  std::size_t read_some(MutableBytes into);
  std::size_t write_some(Bytes first, Bytes second = {});
  /// Whether a read would give bytes or meet the end. It takes no lock in the kernel.
  bool is_readable() const noexcept;
  /// Set once a read has met the end of the stream, or an error.
  const std::optional<std::error_code>& ended() const noexcept;
  /// Whether the peer's kernel has all that was written.
  bool acknowledged() const;
  /// Ends the connection, and with it any wait on it.
  void shut_down() noexcept;
  /// Makes the connection fail once the peer's host has been silent for `limit`. A peer that does
  /// not read counts as silent once the buffers are full, so a link must switch this off with
  /// `forever`.
  void keep_alive(Duration limit);

  using Event = Executor::Event;
  /// Has the rank woken by the event. `expects` is true until it has happened.
  void expect(Event event);
  bool expects(Event event) const noexcept;
  /// `what` completes "waits for ..." in a report. Empty leaves the wait out of it.
  Task<> wait(Event event, const char* what = "");

  // These throw `Code::rank_lost` if the connection ends first.
  Task<> read(MutableBytes into);
  Task<> write(Bytes bytes);
  /// A run of bytes after its length. One longer than `limit` throws `Code::protocol`.
  Task<std::vector<std::byte>> read_record(std::size_t limit);
  Task<> write_record(std::vector<std::byte> record);
  /// For a Unix socket with room for a byte.
  void send_descriptor(const Descriptor& descriptor);
  Task<Descriptor> receive_descriptor();
  /// Takes one byte, and keeps only the descriptor that may come with it. False if there is none.
  bool read_byte(std::vector<Descriptor>& descriptors);

 private:
  struct State;
  Socket(Reactor& reactor, Descriptor descriptor, int family, ForkLock& forks);
  std::shared_ptr<State>
      state_;  // Shared with the executor's callbacks, which may outlive the rank.
};

}  // namespace rondo::detail
