#include <rondo/collectives/detail/patience.hpp>
#include <rondo/collectives/detail/post_office.hpp>

#include <fmt/core.h>

#include <algorithm>

// In a letter or an offer, `detail` is the tag, `a` has the type in its top byte and the size below
// it, and `b` is the offer's number, as it is in a pull and a piece. In a credit, `a` is the room.

namespace rondo::detail {
namespace {

/// What a letter takes up beside its body.
constexpr std::size_t kEnvelopeBytes = 128;
constexpr unsigned kTypeShift = 56;

std::size_t room_for_each(int senders) {
  constexpr std::size_t kKiB = 1024;
  return std::clamp(8 * kKiB * kKiB / senders, 2 * kKiB, 256 * kKiB);
}

std::string describe_elements(std::uint64_t bytes, DataType type) {
  return fmt::format("{} {}", bytes / size_of(type), to_string(type));
}

}  // namespace

struct PostOffice::Sending : Listed<> {
  Sending(int peer, int tag, Duration timeout) : peer(peer), tag(tag), timeout(timeout) {}

  int peer;
  int tag;
  Duration timeout;
  std::uint64_t offer = 0;
  bool pulled = false;
  WaitQueue changed;
};

struct PostOffice::Receiving : Listed<> {
  Receiving(const Buffer& place, int peer, int tag) : place(place), peer(peer), tag(tag) {}

  bool wants(const Envelope& candidate) const {
    return candidate.tag == tag && (peer == any_rank || peer == candidate.source);
  }
  bool is_whole() const { return envelope && filled == envelope->bytes; }

  Buffer place;
  int peer;
  int tag;
  std::optional<Envelope> envelope;
  std::size_t filled = 0;
  WaitQueue changed;
};

PostOffice::PostOffice(Engine& engine, const Group& group, Exchange& exchange)
    : engine_(engine), group_(group), exchange_(exchange), room_(room_for_each(group.size())) {
  exchange.on_revoked = [this] {
    unclaimed_.clear();
    wake_everyone();
  };
  engine.router.attach_group(group.channel.id(Channel::Use::letters), *this);
}

PostOffice::~PostOffice() { engine_.router.detach_group(group_.channel.id(Channel::Use::letters)); }

int PostOffice::job_rank(int rank, const char* operation) const {
  if (rank >= 0 && rank < group_.size()) return group_.members[rank];
  throw Error(Code::invalid_argument,
              fmt::format("a {} names rank {}, but \"{}\" has {} ranks", operation, rank,
                          group_.name, group_.size()),
              {}, operation);
}

FrameHeader PostOffice::header(FrameKind kind, std::uint64_t a, std::uint64_t b) const {
  return {.kind = kind, .channel = group_.channel.id(Channel::Use::letters), .a = a, .b = b};
}

void PostOffice::post(int peer, const FrameHeader& header, Bytes payload) {
  if (peer == engine_.id) return on_frame(peer, {header, payload});
  engine_.router.post(peer, header, payload);
}

std::string PostOffice::describe(const char* what, int peer, int tag) const {
  return fmt::format("{} {} with tag {} in \"{}\"", what,
                     peer == any_rank ? "any rank" : fmt::format("rank {}", peer), tag,
                     group_.name);
}

void PostOffice::throw_if_hopeless(int peer) const {
  if (const Error* cause = exchange_.revocation()) throw Error(*cause);
  const Router& router = engine_.router;
  if (peer != any_rank) {
    if (const Error* gone = router.lost(peer)) throw Error(*gone);
    return;
  }
  // The one that died may be the one that was to send.
  int others = group_.size() - 1;
  for (const int member : router.lost_in_order()) {
    const Error& gone = *router.lost(member);
    if (group_.has(member) && (--others == 0 || gone.code() != Code::rank_finished))
      throw Error(gone);
  }
}

void PostOffice::abandon(const std::string& what) {
  const Error cause = to_error(std::current_exception());
  if (cause.code() == Code::cancelled) {
    exchange_.revoke_now({Code::revoked,
                          fmt::format("{} was cancelled on rank {}", what, engine_.id),
                          {engine_.id},
                          "send"});
  } else if (cause.code() == Code::timeout) {
    exchange_.revoke_now(cause);
  }
}

template <class Ready>
Task<> PostOffice::wait_to_send(Sending& sending, WaitQueue& queue, Ready ready) {
  const auto what = [&] { return describe("a receive on", sending.peer, sending.tag); };

  for (Patience patience(sending.timeout, queue); !ready();) {
    throw_if_hopeless(sending.peer);
    patience.check(what, [&] { return std::vector{sending.peer}; }, "send");
    co_await queue.wait(what);
  }
}

Task<> PostOffice::send(Buffer values, int to, int tag, Duration timeout) {
  const int peer = job_rank(to, "send");
  throw_if_hopeless(peer);
  Sending sending(peer, tag, timeout);
  FrameHeader opening = header(
      FrameKind::letter, values.size() | static_cast<std::uint64_t>(values.type) << kTypeShift);
  opening.detail = tag;
  Account& account = accounts_[peer];
  const std::size_t cost = values.size() + kEnvelopeBytes;
  if (values.size() <= room_ / 4 && account.lent + cost <= room_) {
    account.lent += cost;
    post(peer, opening, values.bytes());
  } else {
    opening.kind = FrameKind::offer;
    opening.b = sending.offer = ++offers_;
    sendings_.push_back(sending);
    post(peer, opening);
    try {
      co_await send_in_pieces(sending, values);
    } catch (...) {
      abandon(describe("a send to", peer, tag));
      throw;
    }
  }
  // The caller may go on to compute, and the message must arrive all the same.
  const auto flushed = [&] {
    // A fabric may tell of the receiver's goodbye before it tells that the message was taken.
    const Error* gone = engine_.router.lost(peer);
    if (gone != nullptr && gone->code() != Code::rank_finished) throw Error(*gone);
    return peer == engine_.id || engine_.router.flushed(peer);
  };
  if (!flushed()) co_await wait_to_send(sending, engine_.router.writers(peer), flushed);
  if (engine_.loop.spend()) co_await Yield();
}

Task<> PostOffice::send_in_pieces(Sending& sending, const Buffer& values) {
  co_await wait_to_send(sending, sending.changed, [&] { return sending.pulled; });
  Router& router = engine_.router;
  for (std::size_t start = 0; start < values.size(); start += kLargestPayload) {
    const Bytes piece = values.untyped().slice(start, kLargestPayload).bytes();
    if (sending.peer == engine_.id) {
      take_piece(sending.peer, sending.offer, piece);
      continue;
    }
    const FrameHeader front = header(FrameKind::letter_piece, 0, sending.offer);
    co_await wait_to_send(sending, router.writers(sending.peer),
                          [&] { return router.try_send(sending.peer, front, piece); });
  }
}

Task<Received> PostOffice::receive(Buffer place, int from, int tag, Duration timeout) {
  Receiving receiving(place, from == any_rank ? any_rank : job_rank(from, "receive"), tag);
  if (const Error* cause = exchange_.revocation()) throw Error(*cause);
  const auto waiting = std::ranges::find_if(
      unclaimed_, [&](const Unclaimed& message) { return receiving.wants(message.envelope); });
  if (waiting != unclaimed_.end()) {
    const Unclaimed message = std::move(*waiting);
    unclaimed_.erase(waiting);
    match(receiving, message.envelope, message.body);
  } else {
    unmatched_.push_back(receiving);
    if (from == any_rank) engine_.router.watch(group_.members);
    if (from != any_rank && receiving.peer != engine_.id) engine_.router.open(receiving.peer);
  }

  const auto what = [&] { return describe("a message from", receiving.peer, tag); };
  const auto who = [&] {
    return std::vector<int>(receiving.peer == any_rank ? 0 : 1, receiving.peer);
  };
  Patience patience(timeout, receiving.changed);
  try {
    for (std::size_t seen = 0; !receiving.is_whole();) {
      throw_if_hopeless(receiving.peer);
      if (std::exchange(seen, receiving.filled) != receiving.filled) patience.renew();
      patience.check(what, who, "receive");
      co_await receiving.changed.wait(what);
    }
  } catch (...) {
    if (receiving.envelope) abandon(describe("a receive from", receiving.peer, tag));
    throw;
  }
  co_return Received{group_.rank_of[receiving.peer], receiving.filled / place.element_bytes};
}

void PostOffice::arrive(const Envelope& envelope, Bytes body) {
  // Its own receive may have failed already, and the next must not take it.
  if (exchange_.revocation() != nullptr) return;
  for (Receiving& receiving : unmatched_) {
    if (receiving.wants(envelope)) return match(receiving, envelope, body);
  }
  unclaimed_.push_back({envelope, {body.begin(), body.end()}});
}

void PostOffice::match(Receiving& receiving, const Envelope& envelope, Bytes body) {
  const int peer = receiving.peer = envelope.source;
  const Buffer& place = receiving.place;
  receiving.unlink();
  receiving.changed.wake_all();
  if (envelope.bytes != 0 && (envelope.type != place.type || envelope.bytes > place.size() ||
                              envelope.bytes % place.element_bytes != 0)) {
    exchange_.revoke_now(
        {Code::mismatch,
         fmt::format(
             "a message with tag {} in \"{}\" does not match\n  rank {}  sends {}\n  rank {}  "
             "has room for {}",
             envelope.tag, group_.name, peer, describe_elements(envelope.bytes, envelope.type),
             engine_.id, describe_elements(place.size(), place.type)),
         {std::min(peer, engine_.id), std::max(peer, engine_.id)},
         "receive"});
    return;
  }
  receiving.envelope = envelope;
  if (envelope.offer != 0) {
    arriving_.push_back(receiving);
    return post(peer, header(FrameKind::pull, 0, envelope.offer));
  }
  copy_bytes(body.data(), place.data, body.size());
  receiving.filled = body.size();
  Account& account = accounts_[peer];
  account.owed += body.size() + kEnvelopeBytes;
  if (account.owed < room_ / 4) return;
  account.held -= account.owed;
  post(peer, header(FrameKind::letter_credit, std::exchange(account.owed, 0)));
}

/// A piece for no receive belongs to one that was cancelled.
void PostOffice::take_piece(int peer, std::uint64_t offer, Bytes piece) {
  for (Receiving& receiving : arriving_) {
    if (receiving.peer != peer || receiving.envelope->offer != offer) continue;
    if (piece.size() > receiving.envelope->bytes - receiving.filled) {
      throw Error(Code::protocol, "it sent more than it had offered");
    }
    copy_bytes(piece.data(), receiving.place.data + receiving.filled, piece.size());
    receiving.filled += piece.size();
    return receiving.changed.wake_all();
  }
}

void PostOffice::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (!group_.has(peer)) throw Error(Code::protocol, "it wrote to a group that it is not in");
  Envelope envelope{peer, static_cast<int>(header.detail),
                    static_cast<DataType>(header.a >> kTypeShift),
                    header.a & ((std::uint64_t{1} << kTypeShift) - 1), header.b};
  switch (header.kind) {
    case FrameKind::letter:
      accounts_[peer].held += frame.payload.size() + kEnvelopeBytes;
      if (accounts_[peer].held > room_) throw Error(Code::protocol, "it sent more than has room");
      envelope.bytes = frame.payload.size();
      envelope.offer = 0;
      [[fallthrough]];
    case FrameKind::offer:
      if (envelope.type > DataType::boolean || (header.kind == FrameKind::offer && header.b == 0)) {
        throw Error(Code::protocol, "it sent a malformed message");
      }
      return arrive(envelope, frame.payload);
    case FrameKind::letter_credit:
      accounts_[peer].lent -= std::min(accounts_[peer].lent, header.a);
      return;
    case FrameKind::pull:
      for (Sending& sending : sendings_) {
        if (sending.peer != peer || sending.offer != header.b) continue;
        sending.pulled = true;
        sending.changed.wake_all();
      }
      return;
    case FrameKind::letter_piece: return take_piece(peer, header.b, frame.payload);
    default: throw Error(Code::protocol, "it sent an unknown frame");
  }
}

void PostOffice::on_lost(int peer, const Error& /*cause*/) {
  if (group_.has(peer)) wake_everyone();
}

void PostOffice::wake_everyone() noexcept {
  for (Sending& sending : sendings_) sending.changed.wake_all();
  for (Receiving& receiving : unmatched_) receiving.changed.wake_all();
  for (Receiving& receiving : arriving_) receiving.changed.wake_all();
}

}  // namespace rondo::detail
