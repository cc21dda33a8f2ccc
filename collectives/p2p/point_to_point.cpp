#include <rondo/collectives/p2p/point_to_point.hpp>
#include <rondo/runtime/result.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

/// It carries the message, or else the id of its transfer.
struct MessageHeader {
  static constexpr auto kKind = frame_kind(Protocol::channels, 0);
  static constexpr auto kRendezvousKind = frame_kind(Protocol::channels, 1);
  std::uint64_t bytes;
  int tag;
  std::uint32_t definition;
  DataType type;
};
struct EagerCredit {
  static constexpr auto kKind = frame_kind(Protocol::channels, 2);
  std::uint64_t bytes;
  std::uint32_t messages;
};

/// An eager message takes up more than its body.
Credit cost_of(std::uint64_t bytes) { return {1, bytes + 128}; }

Credit window_for(int senders) {
  constexpr std::size_t kKiB = 1024;
  return {Credit::kAnyCount, std::clamp(8 * kKiB * kKiB / senders, 2 * kKiB, 256 * kKiB)};
}

std::string describe_elements(std::uint64_t bytes, DataType type, std::uint32_t definition) {
  return fmt::format("{} {}{}", bytes / size_of(type), to_string(type),
                     definition != 0 ? " of " + describe_definition(definition) : "");
}

}  // namespace

struct PointToPoint::Send : Listed<> {
  Send(int peer, int tag, Duration timeout) : peer(peer), tag(tag), timeout(timeout) {}
  int peer;
  int tag;
  Duration timeout;
  WaitQueue* changed = nullptr;  ///< Its transfer's.
};

PointToPoint::PointToPoint(Engine& engine, const Group& group, const CallChecker& calls,
                           Revocation& revocation)
    : engine_(engine),
      network_(*engine.network),
      group_(group),
      calls_(calls),
      revocation_(revocation),
      channel_(group.context.channel(ContextId::Use::messages)),
      window_(window_for(group.size())),
      matcher_(
          network_.transfers,
          [this](const Matcher::Header& message, const Buffer& place) {
            revoke_over(message, place);
          },
          [this](int source) { count_taken(source); }) {
  revocation.listeners.emplace_back([this] {
    matcher_.close();  // The revocation is the report of their loss.
    for (const auto& [peer, account] : accounts_) write_off(peer);
    wake_everyone();
  });
}

int PointToPoint::job_rank(int rank, const char* operation) const {
  if (rank >= 0 && rank < group_.size()) return group_.members[rank];
  throw Error(Code::invalid_argument,
              fmt::format("a {} names rank {}, but \"{}\" has {} ranks", operation, rank,
                          group_.name, group_.size()),
              {}, operation);
}

void PointToPoint::post(int peer, const FrameHeader& header, Bytes payload) {
  if (peer == engine_.id) return on_frame(peer, {header, payload});
  network_.router.post(peer, header, payload);
}

std::string PointToPoint::describe(const char* what, int peer, int tag) const {
  return fmt::format("{} {} with tag {} in \"{}\"", what,
                     peer == any_rank ? "any rank" : fmt::format("rank {}", peer), tag,
                     group_.name);
}

template <class Obstacle>
Task<> PointToPoint::wait_to_send(const Send& send, Obstacle obstacle) {
  const auto what = [&] { return describe("a receive on", send.peer, send.tag); };
  for (Deadline deadline(send.timeout); WaitQueue* queue = obstacle();) {
    if (const Error* cause = revocation_.cause()) throw Error(*cause);
    if (const Error* gone = network_.lost(send.peer)) throw Error(*gone);
    if (deadline.has_passed()) throw timed_out(send.timeout, what(), {send.peer}, "send");
    const Router::WaitingFor waiting(network_.router, send.peer);
    co_await deadline.wait(*queue, what);
  }
}

Task<> PointToPoint::send(Buffer values, int to, int tag, Duration timeout) {
  const int peer = job_rank(to, "send");
  throw_if_cancelled();
  Send send(peer, tag, timeout);
  const FrameHeader header =
      FrameHeader::of(MessageHeader{values.size(), tag, values.definition, values.type}, channel_);
  // The caller may go on to compute, and the message must arrive all the same.
  const auto unflushed = [&]() -> WaitQueue* {
    // A fabric may tell of the receiver's goodbye before it tells that the message was taken.
    const Error* gone = network_.lost(peer);
    if (gone != nullptr && gone->code() != Code::rank_finished) throw Error(*gone);
    if (peer == engine_.id || network_.router.flushed(peer)) return nullptr;
    return &network_.router.writers(peer);
  };
  try {
    if (const Error* cause = revocation_.cause()) throw Error(*cause);
    if (const Error* gone = network_.lost(peer)) throw Error(*gone);
    network_.deliveries[peer].count_sent(nullptr);
    Account& account = accounts_[peer];
    ++account.sent;
    if (values.size() <= window_.bytes / 4 && account.out.fits(cost_of(values.size()), window_)) {
      account.out.take(cost_of(values.size()));
      post(peer, header, values.bytes());
    } else {
      co_await send_by_rendezvous(send, header, values);
    }
    if (unflushed() != nullptr) co_await wait_to_send(send, unflushed);
  } catch (const Error& error) {
    if (error.code() == Code::rank_finished) {
      engine_.unobserved->observe(UnobservedErrors::Cause::end_of(peer));
    }
    throw;
  }
  if (engine_.loop.spend()) co_await Yield(Wait::OnCancel::stay);
}

Task<> PointToPoint::send_by_rendezvous(Send& send, FrameHeader header, const Buffer& values) {
  Transfers::Outgoing transfer(network_.transfers, send.peer);
  send.changed = &transfer.changed;
  sends_.push_back(send);
  header.kind = MessageHeader::kRendezvousKind;
  post(send.peer, header, bytes_of(transfer.id));
  try {
    co_await wait_to_send(send, [&] { return transfer.is_pulled ? nullptr : &transfer.changed; });
    for (Bytes rest = values.bytes(); !rest.empty();) {
      co_await wait_to_send(
          send, [&] { return transfer.try_send_chunk(rest) ? nullptr : &transfer.obstacle(); });
    }
    send.unlink();
  } catch (...) {
    send.unlink();
    if (revocation_.cause() == nullptr) {
      network_.deliveries[send.peer].take_back(1);
      --accounts_[send.peer].sent;
    }
    // The receiver may have part of it.
    const Error cause = to_error(std::current_exception());
    if (cause.code() == Code::timeout) revocation_.revoke(calls_.open_number(), cause);
    if (cause.code() != Code::cancelled) throw;
    revocation_.give_up(calls_.open_number(),
                        {Code::revoked,
                         fmt::format("{} was cancelled on rank {}",
                                     describe("a send to", send.peer, send.tag), engine_.id),
                         {engine_.id},
                         "send"});
    throw;
  }
}

void PointToPoint::check_prospects(const Matcher::Receive& receive) {
  if (const Error* cause = revocation_.cause()) throw Error(*cause);
  const auto fail_over = [&](int member) {
    const Error& gone = *network_.lost(member);
    const Error error(gone.code(), gone.what(), gone.ranks(), "receive");
    known_losses_.insert(member);
    // Nothing is lost with a receive whose message was never sent, so it need not be waited for.
    if (error.code() == Code::rank_finished) engine_.unobserved->observe(error);
    throw error;
  };
  int source = receive.source();
  if (source == any_rank && group_.size() > 1) {
    // The one that died may be the one that was to send.
    for (const int member : network_.membership.lost_in_order()) {
      if (group_.has(member) && !known_losses_.contains(member)) fail_over(member);
    }
    // To learn when no other member is left, it is enough to watch the next one that is.
    RankSet skipped(0, engine_.numbered);
    skipped -= group_.roster->set;
    skipped |= network_.membership.gone();
    source = skipped.first_outside(engine_.id + 1, 1, engine_.numbered);
    if (source == engine_.id) fail_over(group_.members[(group_.rank + 1) % group_.size()]);
  }
  if (source == any_rank || source == engine_.id) return;
  if (network_.lost(source) != nullptr) fail_over(source);
  network_.router.open(source);
}

Task<Received> PointToPoint::receive(Buffer place, int from, int tag, Duration timeout) {
  Matcher::Receive receive{place, from == any_rank ? any_rank : job_rank(from, "receive"), tag};
  throw_if_cancelled();
  if (const Error* cause = revocation_.cause()) throw Error(*cause);
  const auto what = [&] { return describe("a message from", receive.source(), tag); };
  Deadline deadline(timeout);
  try {
    matcher_.post(receive);
    for (std::size_t seen = 0; receive.message == nullptr || !receive.message->is_whole();) {
      check_prospects(receive);
      const bool has_claimed = receive.message != nullptr;
      const std::size_t filled = has_claimed ? receive.message->filled() : 0;
      if (std::exchange(seen, filled) != filled) deadline.renew();
      if (deadline.has_passed()) {
        const std::vector<int> late(receive.source() == any_rank ? 0 : 1, receive.source());
        throw timed_out(timeout, what(), late, "receive");
      }
      const Router::WaitingFor waiting(network_.router, receive.source());
      co_await deadline.wait(receive.changed, what,
                             has_claimed ? Wait::Kind::work : Wait::Kind::input);
      throw_if_cancelled();  // It may have been, after it was woken.
    }
  } catch (...) {
    matcher_.withdraw(receive, network_.lost(receive.source()) != nullptr);
    throw;
  }
  co_return conclude(receive);
}

Received PointToPoint::conclude(Matcher::Receive& receive) {
  const Matcher::Header message = matcher_.take(receive);
  count_taken(message.source);
  Account& account = accounts_[message.source];
  if (message.transfer == 0 &&
      (account.owed += cost_of(message.bytes)).bytes >= window_.bytes / 4) {
    const Credit paid = std::exchange(account.owed, {});
    account.in.give_back(paid);
    post(message.source, FrameHeader::of(EagerCredit{paid.bytes, paid.messages}, channel_));
  }
  return {group_.roster->rank_of(message.source), message.bytes / receive.place.element_bytes};
}

void PointToPoint::revoke_over(const Matcher::Header& message, const Buffer& place) {
  const int peer = message.source;
  revocation_.revoke(
      calls_.open_number(),
      {Code::mismatch,
       fmt::format(
           "a message with tag {} in \"{}\" does not match\n  rank {}  sends {}\n  rank {}  "
           "has room for {}",
           message.tag, group_.name, peer,
           describe_elements(message.bytes, message.type, message.definition), engine_.id,
           describe_elements(place.size(), place.type, place.definition)),
       {std::min(peer, engine_.id), std::max(peer, engine_.id)},
       "receive"});
}

void PointToPoint::count_taken(int peer) {
  network_.deliveries[peer].count_taken();
  ++accounts_[peer].taken;
  if (revocation_.cause() != nullptr) write_off(peer);
}

void PointToPoint::write_off(int peer) {
  DeliveryCounter::Counts& counts = network_.deliveries[peer].own;
  counts.sent_in_vain += std::exchange(accounts_[peer].sent, 0);
  counts.taken_in_vain += std::exchange(accounts_[peer].taken, 0);
}

void PointToPoint::on_frame(int peer, const Frame& frame) {
  group_.check_sender(peer);
  if (frame.header.kind == EagerCredit::kKind) {
    const auto [bytes, messages] = frame.header.as<EagerCredit>();
    return accounts_[peer].out.give_back({messages, bytes});
  }
  const auto sent = frame.header.as<MessageHeader>();
  Matcher::Header message{peer, sent.tag, sent.type, sent.definition, sent.bytes, 0};
  const bool is_eager = frame.header.kind == MessageHeader::kKind;
  if (!is_eager && frame.header.kind != MessageHeader::kRendezvousKind) refuse_unknown_frame();
  if (!is_eager) message.transfer = from_bytes<std::uint64_t>(frame.payload);
  if (sent.type > DataType::boolean ||
      (is_eager ? sent.bytes != frame.payload.size() : message.transfer == 0)) {
    throw Error(Code::protocol, "it sent a malformed message");
  }
  if (is_eager) accounts_[peer].in.admit(cost_of(sent.bytes), window_);
  matcher_.arrive(message, is_eager ? frame.payload : Bytes());
}

void PointToPoint::on_lost(int peer, const Error& /*cause*/) {
  if (!group_.has(peer)) return;
  matcher_.drop_broken(peer);
  wake_everyone();
}

void PointToPoint::wake_everyone() noexcept {
  for (const Send& send : sends_) send.changed->wake_all();
  matcher_.wake_all();
}

}  // namespace rondo::detail
