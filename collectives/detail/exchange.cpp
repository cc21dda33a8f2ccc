#include <rondo/collectives/detail/exchange.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>

// In a header, `detail` is a call's number, and `a` and `b` are its fingerprint.

namespace rondo::detail {
namespace {

using Words = std::array<std::uint64_t, 2>;

/// Negative if `a` comes before `b`.
std::int32_t order(std::uint32_t a, std::uint32_t b) { return static_cast<std::int32_t>(a - b); }

/// A Landing that the link from `peer` knows of, for as long as it lives.
class Expected {
 public:
  Expected(Router& router, int peer, const Landing& landing)
      : router_(router), peer_(peer), landing_(landing) {
    router_.expect(peer_, landing_);
  }
  Expected(const Expected&) = delete;
  Expected& operator=(const Expected&) = delete;
  ~Expected() { router_.forget(peer_, landing_); }

 private:
  Router& router_;
  int peer_;
  Landing landing_;
};

}  // namespace

Exchange::Exchange(Engine& engine, const Group& group)
    : engine_(engine),
      router_(engine.router),
      group_(group),
      lanes_(engine.size),
      watchdog_(engine, group, *this) {
  // First, as a revocation that came early knows the first cause better than a death does.
  router_.attach_group(group.channel.id(), *this);
  for (const int member : router_.lost_in_order()) on_lost(member, *router_.lost(member));
}

Exchange::~Exchange() { router_.detach_group(group_.channel.id()); }

Exchange::Lane& Exchange::lane(int peer) {
  if (!lanes_[peer]) [[unlikely]] {
    lanes_[peer] = std::make_unique<Lane>();
  }
  return *lanes_[peer];
}

FrameHeader Exchange::header(FrameKind kind) const noexcept {
  const auto words = std::bit_cast<Words>(call_);
  return {.kind = kind,
          .detail = number_,
          .channel = group_.channel.id(),
          .a = words[0],
          .b = words[1]};
}

std::string Exchange::describe_call(std::uint32_t number, const Call& call) const {
  return fmt::format("collective {} of \"{}\", {}", number, group_.name, to_text(call));
}

bool Exchange::revoked() const noexcept {
  return revocation_ && order(number_, revoked_from_) >= 0;
}

void Exchange::begin(std::uint32_t number, const Call& call, Duration timeout) {
  number_ = number;
  watchdog_.set_timeout(timeout);
  previous_call_ = std::exchange(call_, call);
  told_right_ = heard_left_ = group_.size() == 1;
  in_call_ = true;
  urgency_ = call.bytes() >= kBulkBytes ? Urgency::bulk : Urgency::soon;
  if (!early_.empty()) {
    std::erase_if(early_, [&](const Early& early) {
      if (early.number == number) compare(early.peer, early.number, early.call);
      return early.number == number;
    });
  }
  if (revoked()) throw Error(*revocation_);
  if (death_) throw Error(*death_);
}

void Exchange::end() noexcept {
  in_call_ = false;
  watchdog_.call_ended();
  if (!revocation_ || order(number_ + 1, revoked_from_) < 0) [[likely]] {
    return;
  }
  // No call will take these chunks, and a group that has failed is kept until the rank ends.
  for (const int member : group_.members) {
    if (!lanes_[member]) continue;
    for (HeldFrame& inbox : lanes_[member]->inboxes) router_.drop(member, inbox);
  }
}

void Exchange::wrote_to(int peer) {
  if (std::ranges::find(unflushed_, peer) == unflushed_.end()) unflushed_.push_back(peer);
}

bool Exchange::try_settle() {
  tell_right();
  if (unflushed_.empty()) return heard_left_;
  std::erase_if(unflushed_, [this](int peer) { return router_.flushed(peer); });
  return heard_left_ && unflushed_.empty();
}

void Exchange::tell_right() {
  if (std::exchange(told_right_, true)) return;
  router_.post(right_, header(FrameKind::call), {}, Urgency::soon);
  wrote_to(right_);
}

void Exchange::before_waiting(int peer) {
  if (revoked()) throw Error(*revocation_);
  if (const Error* gone = router_.lost(peer)) throw Error(*gone);
  tell_right();
  router_.open(peer);
  watchdog_.waiting(number_);
}

/// Quiet, as the watchdog's warning says more.
auto Exchange::wait_on(int peer) {
  const auto what = [this, peer] { return fmt::format("rank {} in {}", peer, describe_call()); };
  return lane(peer).changed.wait(what, Wait::Kind::quiet);
}

bool Exchange::try_send(int peer, Bytes chunk) {
  if (revoked()) throw Error(*revocation_);
  Lane& out = lane(peer);
  if (out.credits == 0 || !router_.try_send(peer, header(FrameKind::chunk), chunk, urgency_))
    return false;
  --out.credits;
  told_right_ |= peer == right_;
  wrote_to(peer);
  return true;
}

Step Exchange::send(int peer, Bytes chunk) {
  if (try_send(peer, chunk)) return {};
  return wait_and_send(peer, chunk);
}

Task<> Exchange::wait_and_send(int peer, Bytes chunk) {
  Lane& out = lane(peer);
  do {
    before_waiting(peer);
    co_await (out.credits == 0 ? out.changed : router_.writers(peer))
        .wait(
            [&] {
              return fmt::format("{} in {}",
                                 out.credits == 0 ? fmt::format("a free inbox on rank {}", peer)
                                                  : router_.describe_writer(peer),
                                 describe_call());
            },
            Wait::Kind::quiet);
  } while (!try_send(peer, chunk));
}

Task<> Exchange::wait_for(int peer, const Flag& flag, std::uint64_t value) {
  FlagWatch watch(flag, value, lane(peer).changed);
  router_.watch(watch);
  do {
    if (!has_reached(flag, value)) before_waiting(peer);
    co_await wait_on(peer);
  } while (!has_reached(flag, value));
}

Task<Bytes> Exchange::receive(int peer, std::size_t bytes) {
  Lane& in = lane(peer);
  while (in.filled == 0 || revoked()) {
    before_waiting(peer);
    co_await wait_on(peer);
  }
  const Frame& frame = in.inboxes[in.first].frame;
  if (frame.header.detail != number_ || frame.payload.size() != bytes) {
    throw Error(Code::mismatch,
                fmt::format("rank {} sent {} bytes for collective {}, where {} were due", peer,
                            frame.payload.size(), frame.header.detail, bytes),
                {peer});
  }
  co_return frame.payload;
}

void Exchange::release(int peer) {
  Lane& in = *lanes_[peer];
  router_.drop(peer, in.inboxes[in.first]);
  in.first = (in.first + 1) % kInboxes;
  --in.filled;
  router_.post(peer, {.kind = FrameKind::inbox_credit, .channel = group_.channel.id()}, {},
               Urgency::sometime);
}

Task<> Exchange::receive_into(int peer, MutableBytes place) {
  std::optional<Expected> expected;
  if (lane(peer).filled == 0) {
    Landing landing{header(FrameKind::chunk), place.data()};
    landing.header.size = place.size();
    expected.emplace(router_, peer, landing);
  }
  const Bytes chunk = co_await receive(peer, place.size());
  if (!chunk.empty() && chunk.data() != place.data())
    std::memcpy(place.data(), chunk.data(), chunk.size());
  release(peer);
}

Task<> Exchange::settle() {
  for (const int peer = left_; !heard_left_;) {
    before_waiting(peer);
    co_await wait_on(peer);
  }
  for (; !unflushed_.empty(); unflushed_.pop_back()) {
    for (const int peer = unflushed_.back(); !router_.flushed(peer);) {
      before_waiting(peer);
      co_await router_.writers(peer).wait(
          [&] { return fmt::format("{} in {}", router_.describe_writer(peer), describe_call()); },
          Wait::Kind::quiet);
    }
  }
  if (revoked()) throw Error(*revocation_);
}

void Exchange::compare(int peer, std::uint32_t number, const Call& call) {
  const std::int32_t lead = order(number, number_);
  if (lead > 0) return early_.push_back({peer, number, call});
  if (lead == 0 && call == call_) {
    heard_left_ |= peer == left_;
    return;
  }
  const std::string own = lead == 0    ? to_text(call_)
                          : lead == -1 ? to_text(previous_call_)
                                       : "another call, which has returned";
  revoke(number, mismatch_of(number, peer, to_text(call), own));
}

Error Exchange::mismatch_of(std::uint32_t number, int peer, const std::string& theirs,
                            const std::string& own) const {
  const int self = group_.self();
  return {Code::mismatch,
          fmt::format("collective {} of \"{}\" does not match\n  rank {}  {}\n  rank {}  {}",
                      number, group_.name, std::min(self, peer), self < peer ? own : theirs,
                      std::max(self, peer), self < peer ? theirs : own),
          {std::min(self, peer), std::max(self, peer)},
          name_of(call_.operation)};
}

void Exchange::mismatch(int peer, const std::string& theirs, const std::string& own) {
  throw revoke(number_, mismatch_of(number_, peer, theirs, own));
}

bool Exchange::revoke_here(std::uint32_t number, const Error& cause) {
  if (revocation_ && order(number, revoked_from_) >= 0) return false;
  revocation_ = cause;
  revoked_from_ = number;
  for (const int member : group_.members) {
    if (lanes_[member]) lanes_[member]->changed.wake_all();
  }
  router_.wake_writers();
  on_revoked();
  if (!in_call_) end();
  return true;
}

Error Exchange::revoke(std::uint32_t number, const Error& cause) {
  engine_.note_loss(cause);
  if (revoke_here(number, cause) || delay_.armed()) announce(cause);
  return *revocation_;
}

Error Exchange::give_up(std::uint32_t number, const Error& cause) {
  if (!revoke_here(number, cause)) return *revocation_;
  if (cause.code() == Code::revoked) engine_.unobserved->observe(cause);  // It was meant.
  if (announced_ || engine_.failure()) {
    announce(held_back_cause());
  } else if (!delay_.armed()) {
    delay_.start();
  }
  return *revocation_;
}

Error Exchange::held_back_cause() const {
  if (!engine_.failure()) return *revocation_;
  const Error loss = ending_of(engine_.id, engine_.failure_as_error());
  return {loss.code(), loss.what(), loss.ranks(), revocation_->operation()};
}

/// Whoever waits for this member has a link to it, or will open one, and passes the word on.
void Exchange::announce(const Error& cause) {
  delay_.disarm();
  announced_ = cause;
  for (const int member : group_.members) {
    if (const auto notice = router_.linked(member) ? notice_for(member) : std::nullopt) {
      router_.post(member, notice->header(), notice->payload);
    }
  }
}

std::optional<Notice> Exchange::notice_for(int peer) const {
  const bool is_due = announced_ || (revocation_ && router_.is_closing());
  if (!is_due || !group_.has(peer)) return std::nullopt;
  return Notice{FrameKind::revoke, revoked_from_, group_.channel.id(),
                encode_error(announced_ ? *announced_ : held_back_cause())};
}

void Exchange::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (!group_.has(peer)) throw Error(Code::protocol, "it wrote to a group that it is not in");
  Lane& from = lane(peer);
  switch (header.kind) {
    case FrameKind::chunk:
      if (revocation_ && order(header.detail, revoked_from_) >= 0) return;
      if (from.filled == kInboxes)
        throw Error(Code::protocol, "it sent to an inbox that is in use");
      router_.hold(peer, frame, from.inboxes[(from.first + from.filled++) % kInboxes]);
      [[fallthrough]];
    case FrameKind::call:
      compare(peer, header.detail, std::bit_cast<Call>(Words{header.a, header.b}));
      break;
    case FrameKind::inbox_credit:
      if (from.credits == kInboxes) throw Error(Code::protocol, "it freed an inbox that was empty");
      if (from.credits++ > 0) return;  // Nobody was waiting for it.
      break;
    case FrameKind::revoke: revoke(header.detail, decode_error(frame.payload)); return;
    case FrameKind::roll_call:
      return router_.post(
          peer,
          {.kind = FrameKind::present, .detail = number_ + 1, .channel = group_.channel.id()});
    case FrameKind::present: return watchdog_.present(peer, header.detail);
    default: throw Error(Code::protocol, "it sent an unknown frame");
  }
  from.changed.wake_all();
}

/// A call that is moving is left to finish, as the member may have done its part.
void Exchange::on_lost(int peer, const Error& cause) {
  if (!group_.has(peer)) return;
  if (lanes_[peer]) lanes_[peer]->changed.wake_all();
  if (cause.code() == Code::rank_finished || death_) return;
  death_ = cause;
  if (watchdog_.stalled()) stalled();
}

void Exchange::stalled() {
  if (death_) revoke(number_, failure_of(number_, call_, *death_));
}

Error Exchange::failure_of(std::uint32_t number, const Call& call, const Error& cause) const {
  const int self = group_.self();
  const std::string what = describe_call(number, call);
  const std::string operation = name_of(call.operation);
  if (cause.code() == Code::cancelled) {
    return {
        Code::revoked, fmt::format("{}, was cancelled on rank {}", what, self), {self}, operation};
  }
  if (!cause.operation().empty()) return cause;  // Another member's report of the same.
  if (cause.ranks().empty()) {
    return {cause.code(),
            fmt::format("{}, failed on rank {}: {}", what, self, cause.what()),
            {self},
            operation};
  }
  return {cause.code(), fmt::format("{}, failed: {}", what, cause.what()), cause.ranks(),
          operation};
}

}  // namespace rondo::detail
