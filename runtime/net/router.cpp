#include <rondo/runtime/net/router.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace rondo::detail {
namespace {

constexpr Duration kTrimPeriod = std::chrono::seconds(2);

bool is_traffic(const FrameHeader& header) { return header.protocol() >= Protocol::transfers; }

}  // namespace

Router::Peer& Router::entry(int peer) {
  assert(peer >= 0 && peer < engine_.numbered && peer != engine_.id);
  if (peers_.find(peer) == nullptr) wanted_.push_back(peer);
  Peer& made = peers_[peer];
  made.rank = peer;
  return made;
}

Router::Peer& Router::dial(int peer) {
  Peer& made = entry(peer);
  made.lost = owner_.lost(peer);
  if (made.lost == nullptr && !is_closed_) owner_.dial(peer);
  return made;
}

std::vector<int> Router::linked_ranks() const {
  std::vector<int> ranks;
  ranks.reserve(linked_.size());
  for (const Peer* peer : linked_) ranks.push_back(peer->rank);
  return ranks;
}

std::vector<int> Router::wanted_among(const RankSet& ranks) const {
  std::vector<int> found;
  for (const int peer : wanted_) {
    if (ranks.contains(peer)) found.push_back(peer);
  }
  return found;
}

void Router::add_metrics(std::vector<Metric>& all) const {
  for (const int rank : wanted_) {
    const Peer& peer = *peers_.find(rank);
    const auto add = [&](const char* name, auto value) {
      all.push_back({name, {{"peer", std::to_string(rank)}}, static_cast<double>(value)});
    };
    add("rondo_link_sent_messages_total", peer.traffic.sent);
    add("rondo_link_sent_bytes_total", peer.traffic.sent_bytes);
    add("rondo_link_received_messages_total", peer.traffic.received);
    add("rondo_link_received_bytes_total", peer.traffic.received_bytes);
    add("rondo_peer_wait_seconds_total", to_seconds(peer.waited.total(engine_.loop)));
  }
}

bool Router::try_send(int peer, FrameHeader header, Bytes payload, Urgency urgency) {
  assert(payload.size() <= kLargestFabricPayload && is_traffic(header));
  Peer& to = reach(peer);
  if (!to.link) [[unlikely]] {
    if (to.lost != nullptr) throw Error(*to.lost);
    return false;
  }
  header.size = payload.size();
  if (!to.backlog.empty() || !to.link->try_send(header, payload, urgency)) return false;
  ++to.traffic.sent;
  to.traffic.sent_bytes += payload.size();
  return true;
}

void Router::post(int peer, FrameHeader header, Bytes payload, Urgency urgency) {
  if (payload.size() > kLargestPayload) [[unlikely]] {
    return engine_.fail(Error(Code::system, "a message of rondo's own is too long for a frame"));
  }
  Peer& to = reach(peer);
  header.size = payload.size();
  if (is_traffic(header)) {
    ++to.traffic.sent;
    to.traffic.sent_bytes += payload.size();
  }
  if (to.link && to.backlog.empty() && to.link->try_send(header, payload, urgency)) return;
  if (to.lost == nullptr) to.backlog.push_back({header, {payload.begin(), payload.end()}});
}

bool Router::flushed(int peer) {
  Peer& to = reach(peer);
  return to.backlog.empty() && (!to.link || to.link->flushed());
}

bool Router::delivered(int peer) {
  Peer& to = reach(peer);
  return !to.link || (to.backlog.empty() && to.link->delivered());
}

void Router::wake_writers() noexcept {
  for (auto& [rank, peer] : peers_) peer.writers.wake_all();
}

std::string Router::describe_writer(int peer) const {
  return linked(peer) ? fmt::format("rank {} to take what was sent to it", peer)
                      : fmt::format("rank {} to accept a link", peer);
}

std::unique_ptr<Rma> Router::follow(Peer& peer, std::unique_ptr<Rma> rma) {
  if (rma) peer.rmas.push_back(*rma);
  return rma;
}

std::unique_ptr<Rma> Router::write(int peer, FrameHeader header, Bytes payload, WaitQueue& ended) {
  assert(payload.size() <= kLargestFabricPayload && is_traffic(header));
  Peer& to = reach(peer);
  if (!to.link || !to.backlog.empty()) return {};
  header.size = payload.size();
  std::unique_ptr<Rma> rma = follow(to, to.link->write(header, payload));
  if (!rma) return {};
  rma->on_end = [&to, &ended, &state = rma->state, bytes = payload.size()] {
    if (state == Rma::State::done) {
      ++to.traffic.sent;
      to.traffic.sent_bytes += bytes;
    }
    ended.wake_all();
  };
  return rma;
}

std::unique_ptr<Rma> Router::expose(int peer, Bytes bytes, std::vector<std::byte>& ticket) {
  Peer& to = reach(peer);
  std::unique_ptr<Rma> rma = to.link ? follow(to, to.link->expose(bytes, ticket)) : nullptr;
  if (rma) to.traffic.sent_bytes += bytes.size();
  return rma;
}

std::unique_ptr<Rma> Router::read(int peer, Bytes ticket, MutableBytes place) {
  Peer& from = reach(peer);
  std::unique_ptr<Rma> rma = from.link ? follow(from, from.link->read(ticket, place)) : nullptr;
  if (rma) from.traffic.received_bytes += place.size();
  return rma;
}

bool Router::has_rma() const {
  return std::ranges::any_of(linked_, [](const Peer* peer) { return !peer->rmas.empty(); });
}

/// It ends one at most, as that may destroy others.
bool Router::advance_rmas(Peer& peer) {
  for (Rma& rma : peer.rmas) {
    rma.advance();
    if (rma.state == Rma::State::under_way) continue;
    rma.unlink();
    std::exchange(rma.on_end, nullptr)();
    return true;
  }
  return false;
}

void Router::hold(int peer, const Frame& frame, HeldFrame& place) {
  assert(!place.linked());
  place.frame = frame;
  if (frame.position == Link::kEverything) {
    place.copy_.assign(frame.payload.begin(), frame.payload.end());
    place.frame.payload = place.copy_;
  } else if (frame.position != Link::kInPlace) {
    peers_.find(peer)->held.push_back(place);
  }
}

void Router::drop(int peer, HeldFrame& place) noexcept {
  if (!place.linked()) {
    place.copy_ = std::vector<std::byte>();
    return;
  }
  place.unlink();
  const Peer& from = *peers_.find(peer);
  from.link->release(from.held.empty() ? Link::kEverything : from.held.front().frame.position);
}

void Router::copy_out_held(Peer& peer) {
  while (!peer.held.empty()) {
    HeldFrame& place = peer.held.pop_front();
    place.copy_.assign(place.frame.payload.begin(), place.frame.payload.end());
    place.frame.payload = place.copy_;
  }
}

bool Router::push_backlog(Peer& peer) {
  bool moved = false;
  for (; !peer.backlog.empty(); peer.backlog.pop_front(), moved = true) {
    const Queued& next = peer.backlog.front();
    if (!peer.link->try_send(next.header, next.payload, Urgency::now)) return moved;
  }
  if (peer.writers.empty() || (!moved && !peer.link->has_room())) return moved;
  peer.writers.wake_all();
  return true;
}

void Router::dispatch(Peer& peer, const Frame& frame) {
  const auto protocol = static_cast<std::size_t>(frame.header.protocol());
  if (protocol >= kProtocols || sinks_[protocol] == nullptr) {
    throw Error(Code::protocol, "it sent an unknown frame");
  }
  if (is_traffic(frame.header)) {
    ++peer.traffic.received;
    peer.traffic.received_bytes += frame.header.size;
  }
  if (!is_closed_ || frame.header.protocol() == Protocol::membership) {
    sinks_[protocol]->on_frame(peer.rank, frame);
  }
}

bool Router::pull(Peer& peer) {
  // Looking for a second frame costs a cache miss or a system call. After a quiet spell someone is
  // probably waiting for the first, so that look is left to the next poll.
  const int most = peer.was_idle ? 1 : 64;
  int taken = 0;
  Frame frame;
  // A big frame's taker goes first, while it is in the cache, and can say where the next lands.
  constexpr std::size_t kBig = 64 * std::size_t{1024};
  for (; taken < most && frame.header.size <= kBig && peer.link->receive(frame); ++taken) {
    dispatch(peer, frame);
    if (!peer.link) return true;
    if (peer.held.empty()) peer.link->release(Link::kEverything);
  }
  peer.was_idle = taken < most;
  if (taken > 0) return true;
  if (!peer.held.empty() && peer.link->crowded()) {
    copy_out_held(peer);
    peer.link->release(Link::kEverything);
    return true;
  }
  const char* ended = peer.link->ended();
  if (ended == nullptr) return false;
  const std::string how = ended;
  unlink(peer);
  owner_.link_ended(peer.rank, how);
  return true;
}

bool Router::serve(Peer& peer) {
  try {
    bool pulled = pull(peer);
    if (!peer.rmas.empty()) pulled |= advance_rmas(peer);
    const bool has_writers = !peer.backlog.empty() || !peer.writers.empty();
    return (peer.link && has_writers && push_backlog(peer)) || pulled;
  } catch (...) {
    const Error error = to_error(std::current_exception());
    if (error.code() != Code::protocol) {
      engine_.fail(std::current_exception());
    } else if (peer.link) {
      unlink(peer);
      owner_.link_ended(peer.rank, fmt::format("was cut off: {}", error.what()));
    }
    return true;
  }
}

bool Router::poll() {
  bool progress = false;
  // By index, as links come and go on the way. One that is skipped gets the next poll.
  for (std::size_t i = 0; i < polled_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    progress |= serve(*polled_[i]);
  }
  if (progress && !armed() && !is_closed_) [[unlikely]] {
    arm_in(kTrimPeriod);
  }
  for (FlagWatch& watch : flags_) {
    if (!has_reached(watch.flag, watch.value)) continue;
    watch.unlink();
    watch.queue.wake_all();
    progress = true;
  }
  return progress;
}

void Router::drain(int peer) {
  Peer& from = reach(peer);
  while (from.link && !engine_.failure() && serve(from)) {
  }
}

void Router::fire() {
  for (Peer* peer : linked_) {
    const std::uint64_t frames = peer->traffic.sent + peer->traffic.received;
    if (std::exchange(peer->frames_at_tick, frames) != frames) {
      peer->is_trimmed = false;
      arm_in(kTrimPeriod);
    } else if (!std::exchange(peer->is_trimmed, true)) {
      peer->link->trim();
    }
  }
}

bool Router::prepare_sleep() {
  for (std::size_t i = 0; i < polled_.size();) {
    Peer& peer = *polled_[i];
    const bool wants_room = !peer.backlog.empty() || !peer.writers.empty();
    if (!peer.link->prepare_sleep(wants_room)) return false;
    if (!peer.held.empty() && peer.link->crowded()) return false;
    peer.is_parked =
        !wants_room && peer.held.empty() && peer.link->park([this, &peer] { unpark(peer); });
    if (peer.is_parked) {
      polled_[i] = polled_.back();
      polled_.pop_back();
    } else {
      ++i;
    }
  }
  // After the links, so that a flag is either seen here or wakes the rank.
  for (const FlagWatch& watch : flags_) {
    if (has_reached(watch.flag, watch.value)) return false;
  }
  return true;
}

void Router::end_sleep() {
  for (Peer* peer : polled_) peer->link->end_sleep();
}

bool Router::add_link(int peer, std::unique_ptr<Link> link) {
  if (is_severed_ || owner_.lost(peer) != nullptr) return false;
  Peer& to = entry(peer);
  assert(!to.link);
  to.link = std::move(link);
  linked_.push_back(&to);
  polled_.push_back(&to);
  log(LogLevel::debug, [&] { return fmt::format("linked to rank {}", peer); });
  push_backlog(to);
  return true;
}

void Router::unlink(Peer& peer) {
  while (!peer.rmas.empty()) peer.rmas.pop_front().abandon();
  copy_out_held(peer);
  std::erase(linked_, &peer);
  std::erase(polled_, &peer);
  peer.is_parked = false;
  peer.link.reset();
}

void Router::remove(int peer, const Error& cause) {
  if (Peer* gone = peers_.find(peer)) {
    gone->lost = &cause;
    unlink(*gone);
    gone->backlog.clear();
    gone->writers.wake_all();
  }
  for (FrameSink* sink : sinks_) {
    if (sink != nullptr) sink->on_lost(peer, cause);
  }
}

void Router::forget(const RankSet& ranks) {
  std::erase_if(wanted_, [&](int peer) { return ranks.contains(peer); });
  peers_.forget(ranks);
  for (FrameSink* sink : sinks_) {
    if (sink != nullptr) sink->forget(ranks);
  }
}

void Router::sever() {
  is_closed_ = is_severed_ = true;
  disarm();
  while (!linked_.empty()) unlink(*linked_.back());
}

}  // namespace rondo::detail
