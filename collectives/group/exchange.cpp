#include <rondo/collectives/group/exchange.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace rondo::detail {
namespace {

struct InboxFreed {
  static constexpr auto kKind = frame_kind(Protocol::channels, 3);
};

/// A notice. Unlike a revocation, it leaves the group alone until some member makes that call.
struct Finished {
  static constexpr auto kKind = frame_kind(Protocol::channels, 4);
  std::uint32_t first_call;
};

/// A PostedReceive that the link from `peer` knows of, for as long as it lives.
class Expected {
 public:
  Expected(Router& router, int peer, const PostedReceive& posted)
      : router_(router), peer_(peer), posted_(posted) {
    if (Link* link = router_.link(peer_)) link->expect(posted_);
  }
  Expected(const Expected&) = delete;
  Expected& operator=(const Expected&) = delete;
  ~Expected() {
    if (Link* link = router_.link(peer_)) link->forget(posted_);
  }

 private:
  Router& router_;
  int peer_;
  PostedReceive posted_;
};

Credit window_at(int depth) {
  const std::uint32_t chunks = Exchange::kInboxes * Exchange::lead_at(depth);
  return {chunks, chunks * kLargestPayload};
}

}  // namespace

Exchange::Exchange(Engine& engine, const Group& group, CallChecker& calls, Revocation& revocation)
    : calls(calls),
      network_(*engine.network),
      router_(network_.router),
      group_(group),
      revocation_(revocation),
      channel_(group.context.channel()),
      window_(window_at(group.roster->depth)),
      watchdog_(engine, group, calls, revocation) {
  revocation.listeners.emplace_back([this] {
    for (auto& [peer, lane] : lanes_) lane.changed.wake_all();
    if (!this->calls.in_call()) drop_unwanted_chunks();
  });
}

Exchange::~Exchange() { network_.channels.detach(channel_); }

void Exchange::attach(int left, int right) {
  calls.left = left;
  right_ = right;
  // First, as a revocation that came early knows the first cause better than a death does.
  network_.channels.attach(channel_, *this);
  for (const int rank : network_.membership.lost_in_order()) on_lost(rank, *network_.lost(rank));
}

FrameHeader Exchange::chunk_header() const noexcept {
  return FrameHeader::of(Chunk{calls.call(), calls.number()}, channel_);
}

void Exchange::throw_if_revoked() const {
  if (revocation_.covers(calls.number())) [[unlikely]] {
    throw Error(*revocation_.cause());
  }
}

void Exchange::begin(std::uint32_t number, Fingerprint call, Duration timeout) {
  watchdog_.set_timeout(timeout);
  told_right_ = group_.size() == 1;
  urgency_ = call.bytes() >= kBulkBytes ? Urgency::bulk : Urgency::soon;
  calls.begin(number, call);
  if (finished_) [[unlikely]] {
    revoke_if_beyond_finished();
  }
  throw_if_revoked();
  if (const Error* loss = watchdog_.loss()) throw Error(*loss);
}

void Exchange::end() noexcept {
  calls.end();
  watchdog_.call_ended();
  if (revocation_.cause() != nullptr) [[unlikely]] {
    drop_unwanted_chunks();
  }
}

void Exchange::drop_unwanted_chunks() noexcept {
  if (!revocation_.covers(calls.number() + 1)) return;
  for (auto& [peer, lane] : lanes_) {
    for (HeldFrame& inbox : lane.inboxes) router_.drop(peer, inbox);
  }
}

void Exchange::wrote_to(int peer) {
  if (!std::exchange(lanes_[peer].is_unflushed, true)) unflushed_.push_back(peer);
}

bool Exchange::check_flushed(int peer) {
  if (!router_.flushed(peer)) return false;
  lanes_[peer].is_unflushed = false;
  return true;
}

bool Exchange::try_settle() {
  tell_right();
  if (unflushed_.empty()) return calls.has_heard_left;
  std::erase_if(unflushed_, [this](int peer) { return check_flushed(peer); });
  return calls.has_heard_left && unflushed_.empty();
}

void Exchange::tell_right() {
  if (std::exchange(told_right_, true)) return;
  FrameHeader header = chunk_header();
  header.kind = Chunk::kBareKind;
  router_.post(right_, header, {}, Urgency::soon);
  wrote_to(right_);
}

Router::WaitingFor Exchange::before_waiting(int peer) {
  throw_if_revoked();
  if (const Error* gone = network_.lost(peer)) throw Error(*gone);
  tell_right();
  router_.open(peer);
  watchdog_.waiting();
  return {router_, peer};
}

// These are quiet, as the watchdog's warning says more.

auto Exchange::wait_on(int peer) {
  const auto what = [this, peer] { return fmt::format("rank {} in {}", peer, calls.describe()); };
  return lanes_[peer].changed.wait(what, Wait::Kind::quiet);
}

auto Exchange::wait_to_write(int peer) {
  const auto what = [this, peer] {
    return fmt::format("{} in {}", router_.describe_writer(peer), calls.describe());
  };
  return router_.writers(peer).wait(what, Wait::Kind::quiet);
}

bool Exchange::try_send(int peer, Bytes chunk) {
  throw_if_revoked();
  if (!lanes_[peer].out.fits(kOneChunk, window_) ||
      !router_.try_send(peer, chunk_header(), chunk, urgency_)) {
    return false;
  }
  note_sent(peer);
  return true;
}

void Exchange::note_sent(int peer) {
  lanes_[peer].out.take(kOneChunk);
  told_right_ |= peer == right_;
  wrote_to(peer);
}

Step Exchange::send(int peer, Bytes chunk) {
  if (chunk.size() < Rma::kLeastToWrite && try_send(peer, chunk)) return {};
  return wait_and_send(peer, chunk);
}

Task<> Exchange::wait_and_send(int peer, Bytes chunk) {
  Lane& lane = lanes_[peer];
  const auto what = [&] {
    return fmt::format("a free inbox on rank {} in {}", peer, calls.describe());
  };
  while (!lane.out.fits(kOneChunk, window_)) {
    const Router::WaitingFor waiting = before_waiting(peer);
    co_await lane.changed.wait(what, Wait::Kind::quiet);
  }
  throw_if_revoked();
  // A write is waited for, which would leave a long link empty.
  if (chunk.size() >= Rma::kLeastToWrite && window_.messages == kInboxes) {
    std::unique_ptr<Rma> write = router_.write(peer, chunk_header(), chunk, lane.changed);
    if (write) {
      const bool is_sent = co_await finish_write(peer, std::move(write));
      if (is_sent) co_return;
    }
  }
  while (!try_send(peer, chunk)) {
    const Router::WaitingFor waiting = before_waiting(peer);
    co_await wait_to_write(peer);
  }
}

Task<bool> Exchange::finish_write(int peer, std::unique_ptr<Rma> started) {
  const std::unique_ptr<Rma> write = std::move(started);  // A parameter would outlive a failure.
  note_sent(peer);
  while (write->state == Rma::State::under_way) {
    const Router::WaitingFor waiting = before_waiting(peer);
    co_await wait_on(peer);
  }
  if (write->state == Rma::State::failed) lanes_[peer].out.give_back(kOneChunk);
  co_return write->state == Rma::State::done;
}

Task<> Exchange::wait_for(int peer, const Flag& flag, std::uint64_t value) {
  FlagWatch watch(flag, value, lanes_[peer].changed);
  router_.watch(watch);
  do {
    const Router::WaitingFor waiting =
        has_reached(flag, value) ? Router::WaitingFor(router_, -1) : before_waiting(peer);
    co_await wait_on(peer);
  } while (!has_reached(flag, value));
}

Task<Bytes> Exchange::receive(int peer, std::size_t bytes) {
  Lane& lane = lanes_[peer];
  while (lane.in.is_empty() || revocation_.covers(calls.number())) {
    const Router::WaitingFor waiting = before_waiting(peer);
    co_await wait_on(peer);
  }
  const Frame& frame = lane.inboxes[lane.first].frame;
  const std::uint32_t number = frame.header.as<Chunk>().number;
  if (number != calls.number() || frame.payload.size() != bytes) {
    throw Error(Code::mismatch,
                fmt::format("rank {} sent {} bytes for collective {}, where {} were due", peer,
                            frame.payload.size(), number, bytes),
                {peer});
  }
  co_return frame.payload;
}

void Exchange::release(int peer) {
  Lane& lane = lanes_[peer];
  assert(!lane.in.is_empty());
  router_.drop(peer, lane.inboxes[lane.first]);
  lane.first = lane.first + 1 < window_.messages ? lane.first + 1 : 0;
  lane.in.give_back(kOneChunk);
  router_.post(peer, FrameHeader::of(InboxFreed(), channel_), {}, Urgency::sometime);
}

Task<> Exchange::receive_into(int peer, MutableBytes place) {
  std::optional<Expected> expected;
  if (lanes_[peer].in.is_empty()) {
    PostedReceive posted{chunk_header(), place.data()};
    posted.header.size = place.size();
    expected.emplace(router_, peer, posted);
  }
  const Bytes chunk = co_await receive(peer, place.size());
  copy_bytes(chunk.data(), place.data(), chunk.size());
  release(peer);
}

Task<> Exchange::settle() {
  while (!calls.has_heard_left) {
    const Router::WaitingFor waiting = before_waiting(calls.left);
    co_await wait_on(calls.left);
  }
  while (!unflushed_.empty()) {
    const int peer = unflushed_.back();
    if (check_flushed(peer)) {
      unflushed_.pop_back();
    } else {
      const Router::WaitingFor waiting = before_waiting(peer);
      co_await wait_to_write(peer);
    }
  }
  throw_if_revoked();
}

void Exchange::on_frame(int peer, const Frame& frame) {
  group_.check_sender(peer);
  Lane& lane = lanes_[peer];
  const auto [call, number] = frame.header.as<Chunk>();
  switch (frame.header.kind) {
    case Chunk::kKind:
      if (revocation_.covers(number)) return;
      lane.in.admit(kOneChunk, window_);
      if (lane.inboxes.empty()) lane.inboxes = std::vector<HeldFrame>(window_.messages);
      router_.hold(peer, frame,
                   lane.inboxes[(lane.first + lane.in.messages() - 1) % window_.messages]);
      [[fallthrough]];
    case Chunk::kBareKind: calls.compare(peer, number, call); break;
    case InboxFreed::kKind: {
      const bool was_open = lane.out.fits(kOneChunk, window_);
      lane.out.give_back(kOneChunk);
      if (was_open) return;  // Nobody was waiting for it.
      break;
    }
    case Revocation::Revoked::kKind:
      revocation_.revoke(frame.header.as<Revocation::Revoked>().first_call,
                         from_bytes<Error>(frame.payload));
      return;
    case Finished::kKind:
      if (const std::uint32_t first = frame.header.as<Finished>().first_call;
          !finished_ || call_order(first, finished_->second) < 0) {
        finished_.emplace(peer, first);
      }
      return revoke_if_beyond_finished();
    default: refuse_unknown_frame();
  }
  lane.changed.wake_all();
}

void Exchange::on_finishing() {
  if (revocation_.cause() != nullptr) return;  // Its notice says more.
  network_.membership.notice_log().post(FrameHeader::of(Finished{calls.number() + 1}, channel_), {},
                                        INT64_MIN, group_.roster->set);
}

void Exchange::revoke_if_beyond_finished() {
  const auto [member, first_call] = *finished_;
  if (!calls.in_call() || call_order(calls.number(), first_call) < 0) return;
  revocation_.revoke(calls.number(),
                     calls.failure_of(calls.number(), calls.call(), ending_of(member, {})));
}

void Exchange::on_lost(int peer, const Error& cause) {
  if (!group_.has(peer)) return;
  if (Lane* lane = lanes_.find(peer)) lane->changed.wake_all();
  if (cause.code() != Code::rank_finished) watchdog_.note_loss(cause);
}

}  // namespace rondo::detail
