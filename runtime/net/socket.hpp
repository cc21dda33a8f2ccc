#pragma once
#include <rondo/runtime/base/bytes.hpp>
#include <rondo/runtime/task/executor.hpp>
#include <rondo/runtime/task/wait.hpp>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace rondo::detail {

/// A numeric IP address and a port, or "@name" for an abstract Unix socket, which leaves no file.
struct Endpoint {
  std::string host;
  std::uint16_t port = 0;

  bool is_unix() const { return host.starts_with('@'); }
};

/// "host:port", with an IPv6 host in brackets.
std::string to_text(const Endpoint& endpoint);

/// Whether a connection has failed because nothing came from the other host.
bool means_silence(const std::error_code& error);

class Socket;

/// One end of a non-blocking stream, or a listener: the kernel's, the simulator's, or TLS on one.
class SocketEnd {
 public:
  using Event = Executor::Event;

  virtual ~SocketEnd() = default;

  /// An empty socket if nobody is waiting.
  virtual Socket try_accept() = 0;
  virtual Endpoint local_endpoint() const = 0;
  virtual Endpoint remote_endpoint() const = 0;
  /// The shortest so far.
  virtual Duration round_trip() const { return {}; }

  // These move what they can at once. After the connection has ended, writes are thrown away, so
  // that the reading side, which may still have frames to give, is the one to report it. A write
  // must begin with the bytes that the last one left.
  virtual std::size_t read_some(MutableBytes into) = 0;
  virtual std::size_t write_some(Bytes first, Bytes second) = 0;
  /// Whether a read would give bytes or meet the end. It takes no lock in the kernel.
  virtual bool is_readable() const noexcept = 0;
  /// Whether the peer's kernel has all that was written, or the connection has ended.
  virtual bool acknowledged() const = 0;
  /// Ends the connection, and with it any wait on it.
  virtual void shut_down() noexcept = 0;
  /// Makes the connection fail once the peer's host has been silent for `limit`. A peer that does
  /// not read counts as silent once the buffers are full, so a link must switch this off with
  /// `forever`.
  virtual void keep_alive(Duration limit) = 0;
  /// As the call of Link with this name.
  virtual void trim() {}

  /// Has the rank woken by the event. `expects` is true until it has happened.
  void expect(Event event) {
    if (!std::exchange(of(event).pending, true)) watch(event);
  }
  bool expects(Event event) noexcept { return of(event).pending; }
  /// `what` completes "waits for ..." in a report. Empty leaves the wait out of it.
  auto wait(Event event, const char* what = "") {
    expect(event);
    return of(event).waiters.wait(what);
  }

  /// For a socket that is about to be closed.
  void wake_waiters() noexcept {
    for (Expectation& expectation : expectations_) expectation.waiters.wake_all();
  }

  /// Set once a read has met the end of the stream, or an error.
  std::optional<std::error_code> ended;
  std::error_code write_error;
  std::function<void()> on_event;

 protected:
  virtual void watch(Event event) = 0;
  /// Its owner has let go. Callbacks may still hold it.
  virtual void close() noexcept = 0;
  void happened(Event event) noexcept {
    of(event).pending = false;
    of(event).waiters.wake_all();
    if (on_event) on_event();
  }

 private:
  friend Socket;
  struct Expectation {
    bool pending = false;
    WaitQueue waiters;
  };
  Expectation& of(Event event) noexcept { return expectations_[static_cast<std::size_t>(event)]; }

  std::array<Expectation, 2> expectations_;
};

/// Null if it has not. It completes "rank 3 ...".
const char* how_it_ended(const SocketEnd& end);

/// Owns a SocketEnd, and adds the calls that wait.
class Socket {
 public:
  using Event = Executor::Event;

  Socket() = default;
  explicit Socket(std::shared_ptr<SocketEnd> end) noexcept : end_(std::move(end)) {}
  Socket(Socket&& other) noexcept = default;
  Socket& operator=(Socket&& other) noexcept {
    Socket(std::move(other)).end_.swap(end_);
    return *this;
  }
  ~Socket() {
    if (end_) end_->close();
  }

  explicit operator bool() const noexcept { return end_ != nullptr; }
  SocketEnd* operator->() const noexcept { return end_.get(); }
  SocketEnd& operator*() const noexcept { return *end_; }

  std::size_t write_some(Bytes bytes) const { return end_->write_some(bytes, {}); }

  // These throw `Code::rank_lost` if the connection ends first.
  Task<> read(MutableBytes into) const;
  Task<> write(Bytes bytes) const;
  /// A run of bytes after its length. One longer than `limit` throws `Code::protocol`.
  Task<std::vector<std::byte>> read_record(std::size_t limit) const;
  Task<> write_record(std::vector<std::byte> record) const;
  [[noreturn]] static void throw_closed();

 private:
  std::shared_ptr<SocketEnd> end_;
};

}  // namespace rondo::detail
