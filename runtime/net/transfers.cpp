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

}  // namespace

Transfers::Outgoing::Outgoing(Transfers& transfers, int peer)
    : peer(peer), id(++transfers.begun_), transfers_(transfers) {
  transfers.outgoing_.emplace(id, this);
}

bool Transfers::Outgoing::try_send_chunk(Bytes& rest, std::size_t most) {
  const Bytes chunk = rest.first(std::min(rest.size(), most));
  const FrameHeader header = FrameHeader::of(TransferChunk(), id);
  if (peer == transfers_.rank_) {
    transfers_.on_frame(peer, {header, chunk});
  } else if (!transfers_.router_.try_send(peer, header, chunk)) {
    return false;
  }
  rest = rest.subspan(chunk.size());
  return true;
}

Transfers::Incoming::Incoming(Transfers& transfers, int peer, std::uint64_t id)
    : transfers_(transfers), key_(peer, id) {
  if (!transfers.incoming_.emplace(key_, this).second) {
    throw Error(Code::protocol, "it began a transfer twice");
  }
}

void Transfers::Incoming::pull() {
  const auto [peer, id] = key_;
  const FrameHeader header = FrameHeader::of(TransferPull(), id);
  if (peer == transfers_.rank_) return transfers_.on_frame(peer, {header, {}});
  transfers_.router_.post(peer, header);
}

void Transfers::on_frame(int peer, const Frame& frame) {
  if (frame.header.kind == TransferPull::kKind) {
    const auto found = outgoing_.find(frame.header.channel);
    if (found == outgoing_.end() || found->second->peer != peer) return;
    found->second->is_pulled = true;
    return found->second->pulled.wake_all();
  }
  if (frame.header.kind != TransferChunk::kKind) refuse_unknown_frame();
  const auto found = incoming_.find({peer, frame.header.channel});
  if (found == incoming_.end()) return;
  Incoming& transfer = *found->second;
  const Bytes chunk = frame.payload;
  assert(transfer.filled <= transfer.size);
  if (chunk.empty() || chunk.size() > transfer.size - transfer.filled) {
    throw Error(Code::protocol, "it sent a chunk that does not fit its transfer");
  }
  if (transfer.place != nullptr) {
    std::memcpy(transfer.place + transfer.filled, chunk.data(), chunk.size());
  }
  transfer.filled += chunk.size();
  transfer.on_chunk();
}

}  // namespace rondo::detail
