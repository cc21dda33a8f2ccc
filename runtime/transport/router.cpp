#include <rondo/runtime/detail/engine.hpp>
#include <rondo/runtime/detail/log.hpp>
#include <rondo/runtime/transport/router.hpp>
#include <rondo/runtime/wire/stream.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {

using namespace std::chrono_literals;

namespace {

Error dropped_between(int sender, int receiver, std::uint64_t count, const std::type_info* last) {
  return {Code::stopped,
          fmt::format("rank {} ended without receiving {} {} that rank {} had sent it{}", receiver,
                      count, count == 1 ? "message" : "messages", sender,
                      last != nullptr ? "; the last was a tell of " + name_of(*last) : ""),
          {receiver}};
}

}  // namespace

Router::Router(Engine& engine) : engine_(engine), peers_(engine.size) {}

Router::~Router() = default;

void Router::attach_group(std::uint64_t channel, FrameSink& sink) {
  groups_[channel] = &sink;
  for (auto it = early_.begin(); it != early_.end();) {
    if (it->header.channel != channel) {
      ++it;
      continue;
    }
    // The copy is about to go, so a sink that holds the frame must get one of its own.
    sink.on_frame(it->peer, {it->header, it->payload, Link::kEverything});
    it = early_.erase(it);
  }
}

void Router::detach_group(std::uint64_t channel) {
  groups_.erase(channel);
  constexpr std::size_t kRemembered = 3072;
  if (detached_.insert(channel).second) detached_in_order_.push_back(channel);
  if (detached_.size() > kRemembered) {
    detached_.erase(detached_in_order_.front());
    detached_in_order_.pop_front();
  }
  std::erase_if(early_, [&](const Copy& frame) { return frame.header.channel == channel; });
}

Router::Peer& Router::entry(int peer) {
  if (!peers_[peer]) {
    peers_[peer] = std::make_unique<Peer>();
    peers_[peer]->rank = peer;
  }
  return *peers_[peer];
}

Router::Peer& Router::dial(int peer) {
  Peer& made = entry(peer);
  if (!closing_) network_->dial(peer);
  return made;
}

Tally& Router::first_tally(int peer) {
  return (peer == engine_.id ? entry(peer) : dial(peer)).tally;
}

std::optional<Error> Router::untaken() const {
  for (const auto& peer : peers_) {
    if (!peer) continue;
    const Tally& tally = peer->tally;
    const Tally::Counts& sender = peer->rank == engine_.id ? tally.own : tally.theirs;
    if (const std::uint64_t dropped = Tally::dropped(sender, tally.own)) {
      return dropped_between(peer->rank, engine_.id, dropped, nullptr);
    }
  }
  return std::nullopt;
}

void Router::count_dropped(const Peer& peer) {
  const Tally& tally = peer.tally;
  const std::uint64_t dropped = Tally::dropped(tally.own, tally.theirs);
  if (dropped == 0) return;
  engine_.unobserved->add(UnobservedErrors::Cause::end_of(peer.rank),
                          dropped_between(engine_.id, peer.rank, dropped, tally.last_told));
}

void Router::watch(std::span<const int> peers) {
  if (network_ != nullptr && !closing_) network_->watch(peers);
}

bool Router::try_send(int peer, FrameHeader header, Bytes payload, Urgency urgency) {
  Peer& to = reach(peer);
  if (!to.link) [[unlikely]] {
    if (to.lost) throw Error(*to.lost);
    return false;
  }
  header.size = payload.size();
  return to.backlog.empty() && to.link->try_send(header, payload, urgency);
}

void Router::post(int peer, FrameHeader header, Bytes payload, Urgency urgency) {
  Peer& to = reach(peer);
  header.size = payload.size();
  if (to.link && to.backlog.empty() && to.link->try_send(header, payload, urgency)) return;
  if (!to.lost) to.backlog.push_back({peer, header, {payload.begin(), payload.end()}});
}

bool Router::flushed(int peer) {
  Peer& to = reach(peer);
  return to.backlog.empty() && (!to.link || to.link->flushed());
}

void Router::wake_writers() noexcept {
  for (const auto& peer : peers_) {
    if (peer) peer->writers.wake_all();
  }
}

std::string Router::describe_writer(int peer) const {
  return linked(peer) ? fmt::format("rank {} to take what was sent to it", peer)
                      : fmt::format("rank {} to accept a link", peer);
}

void Router::hold(int peer, const Frame& frame, HeldFrame& place) {
  place.frame = frame;
  if (frame.position == Link::kEverything) {
    place.copy_.assign(frame.payload.begin(), frame.payload.end());
    place.frame.payload = place.copy_;
  } else if (frame.position != Link::kLanded) {
    peers_[peer]->held.push_back(place);
  }
}

void Router::drop(int peer, HeldFrame& place) noexcept {
  if (!place.linked()) {
    place.copy_ = std::vector<std::byte>();
    return;
  }
  place.unlink();
  const Peer& from = *peers_[peer];
  from.link->release(from.held.empty() ? Link::kEverything : from.held.front().frame.position);
}

void Router::copy_out_held(Peer& peer) {
  while (!peer.held.empty()) {
    HeldFrame& place = peer.held.pop_front();
    place.copy_.assign(place.frame.payload.begin(), place.frame.payload.end());
    place.frame.payload = place.copy_;
  }
}

void Router::share(int peer, const std::shared_ptr<Region>& region) {
  if (linked(peer)) peers_[peer]->link->share(region);
}

std::shared_ptr<Region> Router::take(int peer, std::uint64_t id, Region::Access access) {
  if (const Error* gone = lost(peer)) throw Error(*gone);
  std::shared_ptr<Region> region = linked(peer) ? peers_[peer]->link->take(id, access) : nullptr;
  if (region) return region;
  throw Error(Code::protocol, fmt::format("rank {} spoke of memory that it has not shared", peer),
              {peer});
}

void Router::ring(std::span<const int> peers) {
  for (const int peer : peers) {
    if (linked(peer)) peers_[peer]->link->ring();
  }
}

bool Router::push_backlog(Peer& peer) {
  bool moved = false;
  for (; !peer.backlog.empty(); peer.backlog.pop_front(), moved = true) {
    const Copy& next = peer.backlog.front();
    if (!peer.link->try_send(next.header, next.payload, Urgency::now)) return moved;
  }
  if (peer.writers.empty() || (!moved && !peer.link->has_room())) return moved;
  peer.writers.wake_all();
  return true;
}

void Router::dispatch(Peer& peer, const Frame& frame) {
  if (frame.header.kind == FrameKind::goodbye) {
    take_farewell(peer.rank, frame.payload);
  } else if (closing_) {
    // Nobody is left to take it.
  } else if (frame.header.kind < kFirstGroupKind) {
    actors_->on_frame(peer.rank, frame);
  } else if (const auto group = groups_.find(frame.header.channel); group != groups_.end()) {
    group->second->on_frame(peer.rank, frame);
  } else if (!detached_.contains(frame.header.channel)) {
    early_.push_back({peer.rank, frame.header, {frame.payload.begin(), frame.payload.end()}});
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
  if (taken > 0) return peer.has_spoken = true;
  if (!peer.held.empty() && peer.link->crowded()) {
    copy_out_held(peer);
    peer.link->release(Link::kEverything);
    return true;
  }
  const char* how = peer.link->ended();
  if (how == nullptr) return false;
  const Error loss = loss_of(peer.rank, how);
  if (peer.has_spoken || closing_) {
    if (!closing_) network_->collect_farewell(peer.rank);
    peer_ended(peer.rank, loss);
  } else {
    unlink(peer);
    network_->confirm_loss(peer.rank, loss);
  }
  return true;
}

void Router::poll_failed(const Peer& peer) {
  const Error error = to_error(std::current_exception());
  if (error.code() != Code::protocol) return engine_.fail(std::current_exception());
  peer_ended(peer.rank, loss_of(peer.rank, fmt::format("was cut off: {}", error.what())));
}

bool Router::poll() {
  bool progress = false;
  // By index, as links come and go on the way. One that is skipped gets the next poll.
  for (std::size_t i = 0; i < linked_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    Peer& peer = *linked_[i];
    try {
      progress |= pull(peer);
      if (peer.link && (!peer.backlog.empty() || !peer.writers.empty())) {
        progress |= push_backlog(peer);
      }
    } catch (...) {
      poll_failed(peer);
      progress = true;
    }
  }
  for (FlagWatch& watch : flags_) {
    if (!has_reached(watch.flag, watch.value)) continue;
    watch.unlink();
    watch.queue.wake_all();
    progress = true;
  }
  return progress;
}

bool Router::prepare_sleep() {
  for (Peer* peer : linked_) {
    if (!peer->link->prepare_sleep(!peer->backlog.empty() || !peer->writers.empty())) return false;
  }
  // After the links, so that a flag is either seen here or rung for.
  for (const FlagWatch& watch : flags_) {
    if (has_reached(watch.flag, watch.value)) return false;
  }
  return true;
}

void Router::end_sleep() {
  for (Peer* peer : linked_) peer->link->end_sleep();
}

void Router::link_up(int peer, std::unique_ptr<Link> link) {
  Peer& to = entry(peer);
  if (to.lost || to.link || severed_) return;
  to.link = std::move(link);
  linked_.push_back(&to);
  if (closing_) return post(peer, {.kind = FrameKind::goodbye}, farewell_for(peer));
  log(Level::debug, [&] { return fmt::format("linked to rank {}", peer); });
  push_backlog(to);
  for (const Notice& notice : notices_for(peer)) post(peer, notice.header(), notice.payload);
}

std::vector<Notice> Router::notices_for(int peer) const {
  std::vector<Notice> notices;
  for (const auto& [channel, sink] : groups_) {
    if (std::optional<Notice> notice = sink->notice_for(peer))
      notices.push_back(std::move(*notice));
  }
  return notices;
}

std::vector<std::byte> Router::farewell_for(int peer) const {
  return encode_farewell(
      {failure_, peers_[peer] ? peers_[peer]->tally.own : Tally::Counts(), notices_for(peer)});
}

void Router::take_farewell(int peer, Bytes farewell) {
  if (lost(peer) != nullptr) return;
  const Farewell words = decode_farewell(farewell);
  for (const Notice& notice : words.notices) {
    if (notice.kind < kFirstGroupKind) throw Error(Code::protocol, "its farewell is malformed");
    dispatch(entry(peer), {notice.header(), notice.payload, Link::kEverything});
  }
  peer_ended(peer, ending_of(peer, words.failure));
  if (words.failure) return;
  peers_[peer]->tally.theirs = words.counts;
  count_dropped(*peers_[peer]);
}

void Router::unlink(Peer& peer) {
  copy_out_held(peer);
  if (peer.link) std::erase(linked_, &peer);
  peer.link.reset();
}

void Router::peer_ended(int peer, const Error& cause) {
  Peer& gone = entry(peer);
  if (gone.lost) return;
  gone.lost = cause;
  lost_.push_back(peer);
  if (!closing_) engine_.note_loss(cause);
  unlink(gone);
  gone.backlog.clear();
  gone.writers.wake_all();
  log(cause.code() == Code::rank_finished ? Level::debug : Level::info,
      [&] { return fmt::format("rank {} is gone: {}", peer, cause.what()); });
  if (actors_ != nullptr) actors_->on_lost(peer, cause);
  for (const auto& [channel, sink] : groups_) sink->on_lost(peer, cause);
}

Task<> Router::close(std::optional<Error> failure) {
  if (network_ == nullptr || severed_) co_return;
  closing_ = true;
  failure_ = failure;
  for (const Peer* peer : linked_)
    post(peer->rank, {.kind = FrameKind::goodbye}, farewell_for(peer->rank));
  co_await network_->bid_farewell();
  co_await await_delivery();
  // Of two ranks that end at once, each has its goodbye delivered and then looks. So at least one
  // sees the other's, and can compare their tallies.
  for (std::size_t i = linked_.size(); i > 0 && !failure; --i) {
    Peer& peer = *linked_[i - 1];
    while (peer.link && pull(peer)) {
    }
  }
}

Task<> Router::await_delivery() {
  // A rank that finished waits for a busy reader, as for any rank that is late. One that failed is
  // wanted gone, and what it had sent no longer matters.
  const Loop& loop = engine_.loop;
  const Duration began = loop.now();
  const Duration limit = failure_ ? 1s : engine_.limits.timeout;
  bool warned = false;
  const auto undelivered = [this](Peer* peer) {
    return !peer->backlog.empty() || !peer->link->delivered() ||
           (!failure_ && !peer->link->catch_up());
  };
  for (Duration pause = 250ns;; pause = std::min<Duration>(2 * pause, 50ms)) {
    const auto slow = std::ranges::find_if(linked_, undelivered);
    if (slow == linked_.end()) break;
    const int peer = (*slow)->rank;
    const Duration waited = loop.now() - began;
    const auto complaint = [&] {
      return fmt::format("this rank has ended, and has waited {} for {}", to_text(waited),
                         describe_writer(peer));
    };
    if (waited >= limit && failure_) {
      std::vector<int> busy;
      for (Peer* other : linked_) {
        if (undelivered(other)) busy.push_back(other->rank);
      }
      for (const int rank : busy) co_await network_->send_farewell(rank);
      break;
    }
    if (waited >= limit) throw Error(Code::timeout, complaint(), {peer});
    if (waited >= Limits::kWarnAfter && !std::exchange(warned, true))
      log(Level::warning, complaint);
    co_await pause_for(pause, [&] { return describe_writer(peer); });
  }
}

void Router::sever() {
  closing_ = severed_ = true;
  while (!linked_.empty()) unlink(*linked_.back());
}

}  // namespace rondo::detail
