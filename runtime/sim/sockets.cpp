#include <rondo/runtime/net/tcp/stream_link.hpp>
#include <rondo/runtime/sim/sockets.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <list>

namespace rondo::detail {
namespace {

std::error_code code_of(int number) { return {number, std::system_category()}; }

}  // namespace

/// One end of a connection, or a listener.
class SimulatedSockets::End final : public SocketEnd, public std::enable_shared_from_this<End> {
 public:
  static constexpr std::size_t kBufferBytes = 2 * kLargestPayload;
  static constexpr std::size_t kBacklog = 4096;

  End(SimulatedSockets& kernel, int rank, int peer) : kernel(kernel), rank(rank), peer(peer) {}

  Socket try_accept() override {
    if (backlog.empty()) return {};
    Socket first = std::move(backlog.front());
    backlog.pop_front();
    return first;
  }
  Endpoint local_endpoint() const override { return {host_of(rank), port}; }
  Endpoint remote_endpoint() const override { return {host_of(peer)}; }
  Duration round_trip() const override { return kernel.wires_.round_trip(rank, peer); }

  std::size_t read_some(MutableBytes into) override {
    std::size_t count = 0;
    while (count < into.size() && has_arrived()) {
      const Bytes rest = Bytes(segments_.front().bytes).subspan(read_);
      const std::size_t part = std::min(rest.size(), into.size() - count);
      std::memcpy(&into[count], rest.data(), part);
      count += part;
      read_ = part < rest.size() ? read_ + part : 0;
      if (read_ == 0) segments_.pop_front();
    }
    buffered_ -= count;
    if (count == 0 && !into.empty() && is_over()) ended = end_;
    if (count > 0 && other != nullptr && other->expects(Event::writable)) {
      other->signal_at(now(), Event::writable);
    }
    return count;
  }

  std::size_t write_some(Bytes first, Bytes second) override {
    std::size_t count = first.size() + second.size();
    if (ends_at_ <= now()) write_error = end_;
    if (write_error || kernel.machines_[rank].is_muted) return count;
    // As TCP's window does, the buffer grows to hold what is on the way.
    const std::size_t room = kBufferBytes + kernel.wires_.bytes_in_flight(rank, peer);
    if (other != nullptr) count = std::min(count, room - other->buffered_);
    if (count == 0) return 0;
    if (kernel.strikes(16)) count = 1 + kernel.events_.random() % count;
    const Duration arrival = send(count);
    if (other == nullptr) return count;
    std::vector<std::byte>& bytes = other->segments_.emplace_back(Segment{arrival, {}}).bytes;
    bytes.reserve(count);
    for (Bytes part : {first, second}) {
      part = part.first(std::min(part.size(), count - bytes.size()));
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
    other->buffered_ += count;
    return count;
  }

  bool is_readable() const noexcept override {
    return !backlog.empty() || has_arrived() || is_over();
  }
  /// An end that has closed is heard of before any acknowledgement would be.
  bool acknowledged() const override {
    return ends_at_ <= now() || (other != nullptr && last_arrival_ <= now());
  }
  void shut_down() noexcept override {
    hang_up();
    fail(EPIPE);
  }
  void keep_alive(Duration /*limit*/) override {}

  /// Wakes the other side once that many bytes, and all before them, have reached it.
  Duration send(std::size_t bytes) {
    last_arrival_ = std::max(last_arrival_, kernel.wires_.arrival(rank, peer, bytes, busy_until_));
    if (other != nullptr) other->signal_at(last_arrival_, Event::readable);
    return last_arrival_;
  }

  void signal_at(Duration moment, Event event) {
    kernel.events_.at(moment, [self = shared_from_this(), event] {
      if (self->is_closed_) return;
      self->happened(event);
      // A connection that has ended holds up no writer.
      if (self->ends_at_ <= self->now()) self->happened(Event::writable);
      self->kernel.wake_(self->rank);
    });
  }

  void fail(int number) {
    if (is_closed_ || ends_at_ <= now()) return;
    std::erase_if(segments_, [&](const Segment& segment) { return segment.arrival > now(); });
    end_ = code_of(number);
    signal_at(ends_at_ = now(), Event::readable);
  }

  SimulatedSockets& kernel;
  const int rank;
  const int peer;
  End* other = nullptr;  // Null once either has closed.
  std::list<std::shared_ptr<SharedMemory>> shared;
  // For a listener.
  std::uint16_t port = 0;
  std::list<Socket> backlog;

 private:
  struct Segment {
    Duration arrival;
    std::vector<std::byte> bytes;
  };

  Duration now() const { return kernel.events_.now(); }
  bool has_arrived() const { return !segments_.empty() && segments_.front().arrival <= now(); }
  bool is_over() const { return ends_at_ <= now() && segments_.empty(); }

  void watch(Event event) override {
    const bool has_room = other == nullptr || other->buffered_ < kBufferBytes;
    if (event == Event::readable ? is_readable() : has_room || ends_at_ <= now()) {
      signal_at(now(), event);
    }
  }

  void hang_up() {
    if (other == nullptr) return;
    other->ends_at_ = std::min(other->ends_at_, send(0));
    std::exchange(other, nullptr)->other = nullptr;
  }

  void close() noexcept override {
    is_closed_ = true;
    hang_up();
    segments_.clear();
    backlog.clear();
    if (peer == rank) {
      std::vector<End*>& listeners = kernel.machines_[rank].listeners;
      std::erase(listeners, this);
      listeners.shrink_to_fit();
    }
  }

  std::list<Segment> segments_;  // On their way here, or unread.
  std::size_t read_ = 0;         // Of the first.
  std::size_t buffered_ = 0;
  Duration ends_at_ = forever;
  std::error_code end_ = code_of(EPIPE);
  Duration busy_until_{};
  Duration last_arrival_ = Duration::min();
  bool is_closed_ = false;
};

/// A StreamLink that also shares memory, and counts what it carries.
class SimulatedSockets::EndLink final : public StreamLink {
 public:
  using StreamLink::StreamLink;

  bool try_send(const FrameHeader& header, Bytes payload, Urgency urgency) override {
    if (!StreamLink::try_send(header, payload, urgency)) return false;
    if (header.protocol() < Protocol::transfers) return true;
    SimulatedSockets& kernel = end().kernel;
    ++kernel.report_.frames;
    kernel.report_.bytes += payload.size();
    if (kernel.wires_.crosses_nodes(end().rank, end().peer)) {
      kernel.report_.bytes_between_nodes += payload.size();
    }
    return true;
  }

  /// Also at random, so that small tests reach the code that copies held frames out.
  bool crowded() const override {
    return StreamLink::crowded() || end().kernel.events_.random() % 16 == 0;
  }
  const char* ended() const override {
    const bool is_silent = end().ended && means_silence(*end().ended);
    return is_silent ? end().kernel.silence_.c_str() : StreamLink::ended();
  }

  void share(const std::shared_ptr<SharedMemory>& memory) override {
    if (end().other != nullptr) end().other->shared.push_back(memory);
  }
  std::shared_ptr<SharedMemory> take(std::uint64_t id) override {
    const auto found = std::ranges::find(end().shared, id, &SharedMemory::id);
    if (found == end().shared.end()) return nullptr;
    std::shared_ptr<SharedMemory> memory = std::move(*found);
    end().shared.erase(found);
    return memory;
  }
  void wake() override { end().send(0); }

 private:
  End& end() const { return static_cast<End&>(*socket()); }
};

class SimulatedSockets::Links final : public LinkFactory {
  std::unique_ptr<Link> accepted(int /*peer*/, Socket socket) override {
    return std::make_unique<EndLink>(std::move(socket));
  }
  Task<std::unique_ptr<Link>> dialled(int peer, Socket socket) override {
    co_return accepted(peer, std::move(socket));
  }
  std::shared_ptr<SharedMemory> make_memory(std::size_t bytes) override {
    return SharedMemory::create_private(bytes);
  }
};

SimulatedSockets::SimulatedSockets(EventQueue& events, const SimOptions& options,
                                   const std::vector<int>& node_of, SimReport& report,
                                   std::function<void(int)> wake)
    : events_(events),
      wires_(events, options, node_of),
      report_(report),
      wake_(std::move(wake)),
      has_faults_(options.jitter),
      may_refuse_(options.host_timeout >= std::chrono::seconds(10)),
      silence_("is lost: it has been silent for " + to_text(options.host_timeout)),
      machines_(node_of.size()) {
  for (int rank = 0; rank < std::ssize(node_of); ++rank) {
    rank_at_[host_of(rank)] = rank_at_[local_endpoint_of(rank).host] = rank;
  }
}

std::string SimulatedSockets::host_of(int rank) {
  ++rank;
  return fmt::format("127.{}.{}.{}", rank / 65536, rank / 256 % 256, rank % 256);
}

std::unique_ptr<LinkFactory> SimulatedSockets::open_transports() {
  return std::make_unique<Links>();
}

Socket SimulatedSockets::listen(int rank, const Endpoint& endpoint) {
  auto listener = std::make_shared<End>(*this, rank, rank);
  const bool picks = endpoint.port == 0 && !endpoint.is_unix();
  listener->port = picks ? ++machines_[rank].last_port : endpoint.port;
  machines_[rank].listeners.push_back(listener.get());
  return Socket(std::move(listener));
}

Socket SimulatedSockets::pick_up(int from, int to, const Endpoint& endpoint,
                                 std::error_code& error) {
  const std::vector<End*>& listeners = machines_[to].listeners;
  const auto listener = std::ranges::find(listeners, endpoint.port, &End::port);
  // Never the same call twice running, which would be an outage.
  const bool was_turned_away =
      strikes(16) && std::exchange(machines_[from].turned_away_by, to) != to;
  if (listener == listeners.end() || (was_turned_away && may_refuse_ && strikes(2))) {
    error = code_of(ECONNREFUSED);
  } else if (was_turned_away || (*listener)->backlog.size() == End::kBacklog) {
    error = code_of(EAGAIN);
  }
  if (error) return {};

  auto near = std::make_shared<End>(*this, from, to);
  auto far = std::make_shared<End>(*this, to, from);
  near->other = far.get();
  far->other = near.get();
  if (const Duration moment = wires_.silent_at(from, to); moment != forever) {
    events_.at(moment, [near, far] {
      near->fail(ETIMEDOUT);
      far->fail(ETIMEDOUT);
    });
  }
  (*listener)->backlog.emplace_back(std::move(far));
  if ((*listener)->expects(Socket::Event::readable)) {
    (*listener)->signal_at(events_.now(), Socket::Event::readable);
  }
  return Socket(std::move(near));
}

Task<Socket> SimulatedSockets::connect(int rank, const Endpoint& endpoint, Duration silence,
                                       std::error_code& error) {
  const int peer = rank_at_.at(endpoint.host);
  const Duration limit = later(events_.now(), silence);
  Socket socket;
  error = {};
  // As in a kernel, this refusal takes no wait.
  if (endpoint.is_unix() && machines_[peer].listeners.empty()) {
    error = code_of(ECONNREFUSED);
    co_return socket;
  }
  for (const bool is_answer : {false, true}) {
    Duration idle{};
    const Duration arrival = wires_.arrival(rank, peer, 0, idle);
    // Only a cut that lasts is silence, as on a link.
    co_await pause_for((arrival == forever ? limit : arrival) - events_.now(), "");
    if (arrival == forever) {
      error = code_of(ETIMEDOUT);
      co_return Socket();
    }
    if (!is_answer) socket = pick_up(rank, peer, endpoint, error);
  }
  co_return socket;
}

}  // namespace rondo::detail
