#include <rondo/runtime/net/transfers.hpp>

#include <cassert>

namespace rondo::detail {
namespace {

// A header's channel is the transfer's id.
struct TransferChunk {
  static constexpr auto kKind = frame_kind(Protocol::transfers, 0);
};
struct TransferPull {
  static constexpr auto kKind = frame_kind(Protocol::transfers, 1);
};
/// In place of a chunk, the link's ticket for reading it. Each gets one answer.
struct TransferOffer {
  static constexpr auto kKind = frame_kind(Protocol::transfers, 2);
  std::uint64_t bytes;
};
struct OfferAnswer {
  static constexpr auto kKind = frame_kind(Protocol::transfers, 3);
  Transfers::Answer how;
};
struct OfferWithdrawn {
  static constexpr auto kKind = frame_kind(Protocol::transfers, 4);
};

/// Enough to hide the round trips around it, and little enough to show progress on a slow link.
constexpr std::size_t kLargestOffer = std::size_t{4} << 20U;

}  // namespace

Transfers::Outgoing::Outgoing(Transfers& transfers, int peer)
    : peer(peer), id(++transfers.begun_), transfers_(transfers) {
  transfers.outgoing_.emplace(id, this);
}

Transfers::Outgoing::~Outgoing() {
  if (exposure_) withdraw_offer();
  transfers_.outgoing_.erase(id);
}

void Transfers::Outgoing::withdraw_offer() {
  exposure_.reset();
  transfers_.router_.post(peer, FrameHeader::of(OfferWithdrawn(), id));
}

bool Transfers::Outgoing::try_offer(Bytes bytes) {
  if (has_failed_to_offer_ || bytes.size() < Rma::kLeastToRead || peer == transfers_.engine_.id) {
    return false;
  }
  std::vector<std::byte> ticket;
  exposure_ = transfers_.router_.expose(peer, bytes, ticket);
  if (!exposure_) return false;
  exposure_->on_end = [this] { withdraw_offer(); };
  offered_ = bytes.size();
  transfers_.router_.post(peer, FrameHeader::of(TransferOffer{offered_}, id), ticket);
  return true;
}

void Transfers::Outgoing::end_offer(Answer answer) {
  const bool was_read = answer == Answer::read;
  // Otherwise a read may still be on its way, and must be stopped.
  if (exposure_ && answer != Answer::broken_off) exposure_->state = Rma::State::done;
  exposure_.reset();
  read_ = was_read ? offered_ : 0;
  offered_ = 0;
  has_failed_to_offer_ = !was_read;
  changed.wake_all();
}

bool Transfers::Outgoing::try_send_chunk(Bytes& rest, std::size_t most) {
  if (read_ > 0) {
    rest = rest.subspan(std::exchange(read_, 0));
    return true;
  }
  if (offered_ > 0 || try_offer(rest.first(std::min(rest.size(), kLargestOffer)))) return false;
  const Bytes chunk = rest.first(std::min(rest.size(), most));
  const FrameHeader header = FrameHeader::of(TransferChunk(), id);
  if (peer == transfers_.engine_.id) {
    transfers_.on_frame(peer, {header, chunk});
  } else if (!transfers_.router_.try_send(peer, header, chunk)) {
    return false;
  }
  rest = rest.subspan(chunk.size());
  return true;
}

WaitQueue& Transfers::Outgoing::obstacle() {
  return offered_ > 0 ? changed : transfers_.router_.writers(peer);
}

Transfers::Incoming::Incoming(Transfers& transfers, int peer, std::uint64_t id)
    : transfers_(transfers), key_(peer, id) {
  if (!transfers.incoming_.emplace(key_, this).second) {
    throw Error(Code::protocol, "it began a transfer twice");
  }
}

Transfers::Incoming::~Incoming() {
  if (reading_) answer(Answer::broken_off);
  transfers_.incoming_.erase(key_);
}

void Transfers::Incoming::pull() {
  const auto [peer, id] = key_;
  const FrameHeader header = FrameHeader::of(TransferPull(), id);
  if (peer == transfers_.engine_.id) return transfers_.on_frame(peer, {header, {}});
  transfers_.router_.post(peer, header);
}

void Transfers::Incoming::move_to(std::byte* other) {
  if (reading_) answer(Answer::broken_off);
  place = other;
}

void Transfers::Incoming::read(Bytes ticket, std::size_t bytes) {
  if (place != nullptr)
    reading_ = transfers_.router_.read(key_.first, ticket, {place + filled, bytes});
  if (!reading_) return answer(Answer::never_begun);
  reading_->on_end = [this, bytes] {
    const bool was_read = reading_->state == Rma::State::done;
    answer(was_read ? Answer::read : Answer::broken_off);
    if (!was_read) return;
    filled += bytes;
    on_chunk();
  };
}

void Transfers::Incoming::answer(Answer how) {
  reading_.reset();
  transfers_.router_.post(key_.first, FrameHeader::of(OfferAnswer{how}, key_.second));
}

void Transfers::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  if (header.kind == TransferPull::kKind || header.kind == OfferAnswer::kKind) {
    const auto found = outgoing_.find(header.channel);
    if (found == outgoing_.end() || found->second->peer != peer) return;
    Outgoing& transfer = *found->second;
    if (header.kind == OfferAnswer::kKind) {
      return transfer.end_offer(header.as<OfferAnswer>().how);
    }
    transfer.is_pulled = true;
    return transfer.changed.wake_all();
  }
  const bool is_offer = header.kind == TransferOffer::kKind;
  const bool is_withdrawn = header.kind == OfferWithdrawn::kKind;
  if (!is_offer && !is_withdrawn && header.kind != TransferChunk::kKind) refuse_unknown_frame();
  const auto found = incoming_.find({peer, header.channel});
  if (found == incoming_.end()) {
    if (is_offer)
      router_.post(peer, FrameHeader::of(OfferAnswer{Answer::never_begun}, header.channel));
    return;
  }
  Incoming& transfer = *found->second;
  if (is_withdrawn) return transfer.move_to(transfer.place);
  const std::size_t bytes = is_offer ? header.as<TransferOffer>().bytes : frame.payload.size();
  assert(transfer.filled <= transfer.size);
  if (bytes == 0 || bytes > transfer.size - transfer.filled || transfer.reading_) {
    throw Error(Code::protocol, "it sent a chunk that does not fit its transfer");
  }
  if (is_offer) return transfer.read(frame.payload, bytes);
  if (transfer.place != nullptr) {
    std::memcpy(transfer.place + transfer.filled, frame.payload.data(), bytes);
  }
  transfer.filled += bytes;
  transfer.on_chunk();
}

void Transfers::on_lost(int peer, const Error& /*cause*/) {
  for (const auto& [id, transfer] : outgoing_) {
    if (transfer->peer == peer && transfer->offered_ > 0) transfer->end_offer(Answer::broken_off);
  }
}

}  // namespace rondo::detail
