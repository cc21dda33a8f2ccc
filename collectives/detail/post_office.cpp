#include <rondo/collectives/detail/patience.hpp>
#include <rondo/collectives/detail/post_office.hpp>
#include <rondo/runtime/result.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

// In a letter or an offer, `detail` is the tag, `a` has the type in its top byte and the size below
// it, and `b` has the type's definition at its top and the offer's number below it. In a pull and a
// piece, `b` is that number. In a credit, `a` is the room.

namespace rondo::detail {
namespace {

/// What a letter takes up beside its body.
constexpr std::size_t kEnvelopeBytes = 128;
constexpr unsigned kTypeShift = 56;
constexpr unsigned kDefinitionShift = 64 - kDefinitionBits;

constexpr std::uint64_t below(unsigned shift, std::uint64_t word) {
  return word & ((std::uint64_t{1} << shift) - 1);
}

std::size_t room_for_each(int senders) {
  constexpr std::size_t kKiB = 1024;
  return std::clamp(8 * kKiB * kKiB / senders, 2 * kKiB, 256 * kKiB);
}

std::string describe_elements(std::uint64_t bytes, DataType type, std::uint32_t definition) {
  return fmt::format("{} {}{}", bytes / size_of(type), to_string(type),
                     definition != 0 ? " of " + describe_definition(definition) : "");
}

bool overlap(const Buffer& a, const Buffer& b) {
  return std::less()(a.data, b.data + b.size()) && std::less()(b.data, a.data + a.size());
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
    return candidate.tag == tag && (peer == any_rank || peer == candidate.source) &&
           !fiber.cancelled();
  }
  /// The rank that it waits for.
  int source() const { return message ? (*message)->envelope.source : peer; }

  Buffer place;
  int peer;
  int tag;
  const Fiber& fiber = *Loop::current().fiber();
  std::optional<Messages::iterator> message;
  WaitQueue changed;
};

PostOffice::PostOffice(Engine& engine, const Group& group, Exchange& exchange)
    : engine_(engine), group_(group), exchange_(exchange), room_(room_for_each(group.size())) {
  exchange.on_revoked = [this] {
    discard_unclaimed();
    for (auto& [peer, account] : accounts_) write_off(peer);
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
  if (const Error* gone = engine_.router.lost(peer)) throw Error(*gone);
}

void PostOffice::throw_if_hopeless(const Receiving& receiving) {
  if (const Error* cause = exchange_.revocation()) throw Error(*cause);
  const Router& router = engine_.router;
  const auto fail_over = [&](int member) {
    const Error& gone = *router.lost(member);
    const Error error(gone.code(), gone.what(), gone.ranks(), "receive");
    known_losses_.insert(member);
    // Nothing is lost with a receive whose message was never sent, so it need not be waited for.
    if (error.code() == Code::rank_finished) engine_.unobserved->observe(error);
    throw error;
  };
  if (const int source = receiving.source(); source != any_rank) {
    if (router.lost(source) != nullptr) fail_over(source);
    return;
  }
  // The one that died may be the one that was to send.
  int others = group_.size() - 1;
  for (const int member : router.lost_in_order()) {
    if (!group_.has(member)) continue;
    const bool is_news =
        router.lost(member)->code() != Code::rank_finished && !known_losses_.contains(member);
    if (--others == 0 || is_news) fail_over(member);
  }
}

void PostOffice::abandon(const std::string& what) {
  const Error cause = to_error(std::current_exception());
  if (cause.code() == Code::cancelled) {
    exchange_.give_up_now({Code::revoked,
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
  throw_if_cancelled();
  Sending sending(peer, tag, timeout);
  FrameHeader opening = header(
      FrameKind::letter, values.size() | static_cast<std::uint64_t>(values.type) << kTypeShift,
      std::uint64_t{values.definition} << kDefinitionShift);
  opening.detail = tag;
  // The caller may go on to compute, and the message must arrive all the same.
  const auto flushed = [&] {
    // A fabric may tell of the receiver's goodbye before it tells that the message was taken.
    const Error* gone = engine_.router.lost(peer);
    if (gone != nullptr && gone->code() != Code::rank_finished) throw Error(*gone);
    return peer == engine_.id || engine_.router.flushed(peer);
  };
  try {
    throw_if_hopeless(peer);
    engine_.router.tally(peer).count_sent(nullptr);
    Account& account = accounts_[peer];
    ++account.sent;
    const std::size_t cost = values.size() + kEnvelopeBytes;
    if (values.size() <= room_ / 4 && account.lent + cost <= room_) {
      account.lent += cost;
      post(peer, opening, values.bytes());
    } else {
      co_await offer(sending, opening, values);
    }
    if (!flushed()) co_await wait_to_send(sending, engine_.router.writers(peer), flushed);
  } catch (const Error& error) {
    if (error.code() == Code::rank_finished) {
      engine_.unobserved->observe(UnobservedErrors::Cause::end_of(peer));
    }
    throw;
  }
  if (engine_.loop.spend()) co_await Yield(Wait::OnCancel::stay);
}

Task<> PostOffice::offer(Sending& sending, FrameHeader opening, const Buffer& values) {
  sending.offer = 1 + below(kDefinitionShift - 1, offers_++);
  opening.kind = FrameKind::offer;
  opening.b |= sending.offer;
  sendings_.push_back(sending);
  post(sending.peer, opening);
  try {
    co_await send_in_pieces(sending, values);
  } catch (...) {
    if (exchange_.revocation() == nullptr) {
      engine_.router.tally(sending.peer).take_back(1);
      --accounts_[sending.peer].sent;
    }
    abandon(describe("a send to", sending.peer, sending.tag));
    throw;
  }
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
  throw_if_cancelled();
  if (const Error* cause = exchange_.revocation()) throw Error(*cause);
  const auto waiting = std::ranges::find_if(
      unclaimed_, [&](const Message& message) { return receiving.wants(message.envelope); });
  const auto what = [&] { return describe("a message from", receiving.source(), tag); };
  const auto who = [&] {
    return std::vector<int>(receiving.source() == any_rank ? 0 : 1, receiving.source());
  };
  Patience patience(timeout, receiving.changed);
  try {
    if (waiting != unclaimed_.end()) {
      claim(receiving, waiting);
    } else {
      unmatched_.push_back(receiving);
      if (from == any_rank) engine_.router.watch(group_.members);
      if (from != any_rank && receiving.peer != engine_.id) engine_.router.open(receiving.peer);
    }
    for (std::size_t seen = 0; !receiving.message || !(*receiving.message)->is_whole();) {
      throw_if_hopeless(receiving);
      const std::size_t filled = receiving.message ? (*receiving.message)->filled : 0;
      if (std::exchange(seen, filled) != filled) patience.renew();
      patience.check(what, who, "receive");
      co_await receiving.changed.wait(what,
                                      receiving.message ? Wait::Kind::work : Wait::Kind::input);
      throw_if_cancelled();  // It may have been, after it was woken.
    }
  } catch (...) {
    if (receiving.message) release(receiving);
    throw;
  }
  co_return conclude(receiving);
}

PostOffice::Receiving* PostOffice::first_wanting(const Envelope& envelope) const {
  for (Receiving& receiving : unmatched_) {
    if (receiving.wants(envelope)) return &receiving;
  }
  return nullptr;
}

void PostOffice::arrive(const Envelope& envelope, Bytes body) {
  const auto message = unclaimed_.insert(unclaimed_.end(), {envelope, ++arrivals_});
  // Its own receive may have failed already, and the next must not take it.
  if (exchange_.revocation() != nullptr) return discard_unclaimed();
  Receiving* receiving = first_wanting(envelope);
  if (receiving != nullptr && !claim(*receiving, message)) return;
  if (envelope.offer != 0) return;
  if (receiving == nullptr) keep(*message);
  copy_bytes(body.data(), message->data, body.size());
  message->filled = body.size();
}

bool PostOffice::claim(Receiving& receiving, Messages::iterator message) {
  const Envelope envelope = message->envelope;
  const int peer = envelope.source;
  const Buffer& place = receiving.place;
  receiving.unlink();
  receiving.changed.wake_all();
  if (envelope.bytes != 0 &&
      (envelope.type != place.type || envelope.definition != place.definition ||
       envelope.bytes > place.size() || envelope.bytes % place.element_bytes != 0)) {
    exchange_.revoke_now(
        {Code::mismatch,
         fmt::format(
             "a message with tag {} in \"{}\" does not match\n  rank {}  sends {}\n  rank {}  "
             "has room for {}",
             envelope.tag, group_.name, peer,
             describe_elements(envelope.bytes, envelope.type, envelope.definition), engine_.id,
             describe_elements(place.size(), place.type, place.definition)),
         {std::min(peer, engine_.id), std::max(peer, engine_.id)},
         "receive"});
    return false;
  }
  // Receives that race, as in `when_any`, may share a buffer. Then only the winner writes to it.
  bool is_shared = false;
  for (Message& rival : claimed_) {
    if (!overlap(rival.claimant->place, place)) continue;
    is_shared = true;
    keep(rival);
  }
  const bool is_new = message->data == nullptr;
  if (is_new && is_shared) keep(*message);
  if (is_new && !is_shared) message->data = place.data;
  claimed_.splice(claimed_.end(), unclaimed_, message);
  message->claimant = &receiving;
  receiving.message = message;
  if (envelope.offer != 0 && !std::exchange(message->is_pulled, true)) {
    post(peer, header(FrameKind::pull, 0, envelope.offer));
  }
  return true;
}

void PostOffice::keep(Message& message) {
  if (message.kept.size() == message.envelope.bytes) return;
  message.kept.resize(message.envelope.bytes);
  copy_bytes(message.data, message.kept.data(), message.filled);
  message.data = message.kept.data();
}

Received PostOffice::conclude(Receiving& receiving) {
  const Message& message = **receiving.message;
  const Envelope envelope = message.envelope;
  copy_bytes(message.data, receiving.place.data, message.filled);
  claimed_.erase(*receiving.message);
  count_taken(envelope.source);
  if (envelope.offer == 0) {
    Account& account = accounts_[envelope.source];
    account.owed += envelope.bytes + kEnvelopeBytes;
    if (account.owed >= room_ / 4) {
      account.held -= account.owed;
      post(envelope.source, header(FrameKind::letter_credit, std::exchange(account.owed, 0)));
    }
  }
  return {group_.rank_of[envelope.source], envelope.bytes / receiving.place.element_bytes};
}

void PostOffice::release(Receiving& receiving) {
  // Later messages of this source and tag go back with it, or they would overtake it.
  const Envelope envelope = (*receiving.message)->envelope;
  const std::uint64_t order = (*receiving.message)->order;
  Messages released;
  for (auto next = claimed_.begin(); next != claimed_.end();) {
    const auto message = next++;
    if (message->order >= order && message->envelope.source == envelope.source &&
        message->envelope.tag == envelope.tag) {
      released.splice(released.end(), claimed_, message);
    }
  }
  released.sort();
  for (Message& message : std::views::reverse(released)) {
    Receiving& claimant = *std::exchange(message.claimant, nullptr);
    claimant.message.reset();
    if (&claimant != &receiving) unmatched_.push_front(claimant);
  }
  if (exchange_.revocation() == nullptr) std::ranges::for_each(released, keep);
  unclaimed_.merge(released);
  if (exchange_.revocation() != nullptr) return discard_unclaimed();
  if (engine_.router.lost(envelope.source) != nullptr) drop_broken(envelope.source);
  for (auto next = unclaimed_.begin(); next != unclaimed_.end();) {
    const auto message = next++;
    Receiving* wanting = first_wanting(message->envelope);
    if (wanting != nullptr && !claim(*wanting, message)) return;
  }
}

/// The revocation is the report of their loss.
void PostOffice::discard_unclaimed() {
  for (const Message& message : unclaimed_) count_taken(message.envelope.source);
  unclaimed_.clear();
}

void PostOffice::count_taken(int peer) {
  engine_.router.tally(peer).count_taken();
  ++accounts_[peer].taken;
  if (exchange_.revocation() != nullptr) write_off(peer);
}

void PostOffice::write_off(int peer) {
  Tally::Counts& counts = engine_.router.tally(peer).own;
  counts.sent_in_vain += std::exchange(accounts_[peer].sent, 0);
  counts.taken_in_vain += std::exchange(accounts_[peer].taken, 0);
}

/// A piece for no message belongs to one that was discarded.
void PostOffice::take_piece(int peer, std::uint64_t offer, Bytes piece) {
  for (Messages* messages : {&claimed_, &unclaimed_}) {
    for (Message& message : *messages) {
      if (message.envelope.source != peer || message.envelope.offer != offer) continue;
      if (!message.is_pulled || piece.size() > message.envelope.bytes - message.filled) {
        throw Error(Code::protocol, "it sent more than was asked for");
      }
      copy_bytes(piece.data(), message.data + message.filled, piece.size());
      message.filled += piece.size();
      if (message.claimant != nullptr) message.claimant->changed.wake_all();
      return;
    }
  }
}

void PostOffice::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (!group_.has(peer)) throw Error(Code::protocol, "it wrote to a group that it is not in");
  Envelope envelope{peer,
                    static_cast<int>(header.detail),
                    static_cast<DataType>(header.a >> kTypeShift),
                    static_cast<std::uint32_t>(header.b >> kDefinitionShift),
                    below(kTypeShift, header.a),
                    below(kDefinitionShift, header.b)};
  switch (header.kind) {
    case FrameKind::letter:
      accounts_[peer].held += frame.payload.size() + kEnvelopeBytes;
      if (accounts_[peer].held > room_) throw Error(Code::protocol, "it sent more than has room");
      envelope.bytes = frame.payload.size();
      envelope.offer = 0;
      [[fallthrough]];
    case FrameKind::offer:
      if (envelope.type > DataType::boolean ||
          (header.kind == FrameKind::offer && envelope.offer == 0)) {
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
  if (!group_.has(peer)) return;
  drop_broken(peer);
  wake_everyone();
}

/// A message that will never be whole takes the later ones of its tag with it, as none may
/// overtake.
void PostOffice::drop_broken(int peer) {
  std::set<int> broken;
  for (auto next = unclaimed_.begin(); next != unclaimed_.end();) {
    const auto message = next++;
    if (message->envelope.source != peer) continue;
    if (!message->is_whole()) broken.insert(message->envelope.tag);
    if (broken.contains(message->envelope.tag)) unclaimed_.erase(message);
  }
}

void PostOffice::wake_everyone() noexcept {
  for (Sending& sending : sendings_) sending.changed.wake_all();
  for (Receiving& receiving : unmatched_) receiving.changed.wake_all();
  for (Message& message : claimed_) message.claimant->changed.wake_all();
}

}  // namespace rondo::detail
