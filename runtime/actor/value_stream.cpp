#include <rondo/runtime/actor/value_stream.hpp>
#include <rondo/runtime/task/deadline.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

/// Small enough that other traffic gets in between, and that a chunk is still cached when it is
/// read.
constexpr std::size_t kChunk = 64 * std::size_t{1024};

struct LongValueSizes {
  std::uint64_t kind;
  std::uint64_t transfer;
  std::uint64_t head_bytes;
  std::uint64_t block_bytes;
};

std::uint64_t block_bytes(const Encoder& encoded) {
  std::uint64_t total = 0;
  for (const Bytes block : encoded.blocks) total += block.size();
  return total;
}

bool is_short(const Encoder& encoded) {
  return encoded.blocks.empty() && encoded.head.size() <= kChunk;
}

}  // namespace

ValueStream::Receipt ValueStream::send(int peer, FrameHeader header, EnvelopePtr value) {
  if (const Error* gone = network_.lost(peer)) throw Error(*gone);
  scratch_.clear();
  value->encode(scratch_);
  const std::uint64_t bytes = scratch_.head.size() + block_bytes(scratch_);
  if (bytes > engine_.limits.largest_message) {
    throw Error(
        Code::invalid_argument,
        fmt::format("a message of {} bytes is over the limit of {}; raise RONDO_MAX_MESSAGE", bytes,
                    engine_.limits.largest_message));
  }

  Route& route = routes_[peer];
  const bool left = route.queue.empty() && is_short(scratch_) &&
                    network_.router.try_send(peer, header, scratch_.head);
  const std::vector<ReplyTo*> slots = std::move(scratch_.reply_slots);
  for (ReplyTo* slot : slots) recipient_.slot_left(std::exchange(*slot, {}), peer);
  if (left && network_.router.flushed(peer)) return {bytes, 0};

  // A frame that the link has taken but not yet flushed is queued as an empty one.
  route.queue.push_back(left ? Outgoing()
                             : Outgoing{header, std::move(value), std::move(scratch_)});
  const std::uint64_t ticket = ++route.queued;
  if (route.queue.size() == 1) tasks_.spawn_for(nullptr, work_off(peer, route), "sending messages");
  return {bytes, route.done >= ticket ? 0 : ticket};
}

Task<> ValueStream::sent(int peer, std::uint64_t ticket) {
  Route& route = routes_[peer];
  while (route.done < ticket) {
    if (const Error* gone = network_.lost(peer)) throw Error(*gone);
    co_await route.progress.wait([&] { return network_.router.describe_writer(peer); });
  }
}

Task<> ValueStream::send_frame(int peer, FrameHeader header, Bytes payload) {
  if (Loop::current().spend()) co_await Yield();
  while (!network_.router.try_send(peer, header, payload))
    co_await network_.router.writers(peer).wait("");
}

Task<> ValueStream::send_long(int peer, const Outgoing& value) {
  const Encoder& encoded = value.encoded;
  Transfers::Outgoing transfer(network_.transfers, peer);
  FrameHeader header = value.header;
  header.kind = LongValue::kKind;
  const LongValueSizes sizes{value.header.kind, transfer.id, encoded.head.size(),
                             block_bytes(encoded)};
  co_await send_frame(peer, header, bytes_of(sizes));
  for (std::size_t part = 0; part <= encoded.blocks.size(); ++part) {
    for (Bytes rest = part == 0 ? encoded.head : encoded.blocks[part - 1]; !rest.empty();) {
      if (!transfer.try_send_chunk(rest, kChunk)) {
        co_await transfer.obstacle().wait("");
      } else if (!rest.empty() || engine_.loop.spend()) {
        co_await Yield();
      }
    }
  }
}

Task<> ValueStream::work_off(int peer, Route& route) {
  try {
    while (!route.queue.empty()) {
      Outgoing& next = route.queue.front();
      if (!is_short(next.encoded)) {
        co_await send_long(peer, next);
      } else if (next.value) {
        co_await send_frame(peer, next.header, next.encoded.head);
      }
      while (!network_.router.flushed(peer)) co_await network_.router.writers(peer).wait("");
      const EnvelopePtr value = std::move(next.value);  // Its destructor may send.
      route.queue.pop_front();
      ++route.done;
      route.progress.wake_all();
      if (route.queue.empty()) break;
    }
  } catch (const Error& error) {
    if (error.code() != Code::cancelled && network_.lost(peer) == nullptr) throw;
    const std::list<Outgoing> dropped = std::exchange(route.queue, {});
    route.progress.wake_all();
  }
}

void ValueStream::on_frame(int peer, const Frame& frame) {
  if (incoming_.contains(peer)) Decoder::malformed("it interrupts another");
  if (frame.header.kind != LongValue::kKind) {
    Decoder in(frame.payload);
    EnvelopePtr value = recipient_.open(peer, frame.header, in);
    if (value) in.finish();
    return recipient_.arrived(peer, frame.header, std::move(value), frame.payload.size());
  }
  const auto sizes = from_bytes<LongValueSizes>(frame.payload);
  if (sizes.head_bytes == 0 || sizes.head_bytes > engine_.limits.largest_message ||
      sizes.block_bytes > engine_.limits.largest_message - sizes.head_bytes) {
    Decoder::malformed("it is longer than RONDO_MAX_MESSAGE allows");
  }
  Incoming& incoming = incoming_.try_emplace(peer, *this, peer, sizes.transfer).first->second;
  incoming.header = frame.header;
  incoming.header.kind = static_cast<std::uint8_t>(sizes.kind);
  incoming.bytes = sizes.head_bytes + sizes.block_bytes;
  incoming.head.resize(incoming.size = sizes.head_bytes);
  incoming.place = incoming.head.data();
}

void ValueStream::Incoming::on_chunk() {
  if (!is_whole()) return;
  filled = 0;
  if (place == head.data()) {
    size = bytes - head.size();
    place = nullptr;
    Decoder in(head, size);
    value = stream.recipient_.open(peer, header, in);
    if (!value && size > 0) return;
    if (value) in.finish();
    if (value) blocks.assign(in.blocks.rbegin(), in.blocks.rend());
  }
  if (!blocks.empty()) {
    place = blocks.back().data();
    size = blocks.back().size();
    return blocks.pop_back();
  }
  const auto self = stream.incoming_.extract(peer);
  stream.recipient_.arrived(peer, header, std::move(value), bytes);
}

Task<> ValueStream::close(bool give_up) {
  if (give_up) tasks_.cancel();
  std::optional<Error> failure;
  Deadline deadline(engine_.limits.timeout);
  for (auto& [rank, route] : routes_) {
    const auto what = [this, peer = rank] { return network_.router.describe_writer(peer); };
    while (!route.queue.empty() && !failure && !tasks_.cancelled() && !engine_.loop.abandoned()) {
      co_await deadline.wait(route.progress, what, Wait::OnCancel::stay);
      if (!deadline.has_passed()) continue;
      failure.emplace(Code::timeout,
                      fmt::format("this rank has ended, and has waited {} for {}",
                                  to_text(engine_.limits.timeout), what()),
                      std::vector{rank});
    }
  }
  co_await tasks_.dismiss();
  if (failure) throw Error(*failure);
}

}  // namespace rondo::detail
