#include <rondo/runtime/actor/courier.hpp>
#include <rondo/runtime/detail/engine.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace rondo::detail {
namespace {

/// Small enough that other traffic gets in between, and that a piece is still cached when it is
/// read.
constexpr std::size_t kPiece = 64 * std::size_t{1024};

struct LongValue {
  FrameKind kind;
  std::uint64_t head_bytes;
  std::uint64_t block_bytes;
};

std::uint64_t block_bytes(const Encoder& encoded) {
  std::uint64_t total = 0;
  for (const Bytes block : encoded.blocks) total += block.size();
  return total;
}

bool is_short(const Encoder& encoded) {
  return encoded.blocks.empty() && encoded.head.size() <= kPiece;
}

}  // namespace

Courier::Courier(Router& router, Recipient& recipient, std::uint64_t largest_value,
                 Crew::Report report)
    : router_(router),
      recipient_(recipient),
      largest_value_(largest_value),
      crew_(std::move(report)) {}

std::uint64_t Courier::send(int peer, FrameHeader header, ParcelPtr value) {
  if (const Error* gone = router_.lost(peer)) throw Error(*gone);
  scratch_.clear();
  value->encode(scratch_);
  if (const auto bytes = scratch_.head.size() + block_bytes(scratch_); bytes > largest_value_) {
    throw Error(
        Code::invalid_argument,
        fmt::format("a message of {} bytes is over the limit of {}; raise RONDO_MAX_MESSAGE", bytes,
                    largest_value_));
  }

  Route& route = routes_[peer];
  const bool left =
      route.queue.empty() && is_short(scratch_) && router_.try_send(peer, header, scratch_.head);
  const std::vector<ReplyTo*> slots = std::move(scratch_.reply_slots);
  for (ReplyTo* slot : slots) recipient_.slot_left(std::exchange(*slot, {}), peer);
  if (left && router_.flushed(peer)) return 0;

  // A frame that the link has taken but not yet flushed is queued as an empty one.
  route.queue.push_back(left ? Outgoing()
                             : Outgoing{header, std::move(value), std::move(scratch_)});
  const std::uint64_t ticket = ++route.queued;
  if (route.queue.size() == 1) crew_.spawn_for(nullptr, work_off(peer, route), "sending messages");
  return route.done >= ticket ? 0 : ticket;
}

Task<> Courier::sent(int peer, std::uint64_t ticket) {
  Route& route = routes_[peer];
  while (route.done < ticket) {
    if (const Error* gone = router_.lost(peer)) throw Error(*gone);
    co_await route.progress.wait([&] { return router_.describe_writer(peer); });
  }
}

Task<> Courier::send_frame(int peer, FrameHeader header, Bytes payload) {
  if (Loop::current().spend()) co_await Yield();
  while (!router_.try_send(peer, header, payload)) co_await router_.writers(peer).wait("");
}

Task<> Courier::send_pieces(int peer, Bytes bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += kPiece) {
    co_await send_frame(peer, {.kind = FrameKind::piece},
                        bytes.subspan(at, std::min(kPiece, bytes.size() - at)));
    if (bytes.size() > kPiece) co_await Yield();
  }
}

Task<> Courier::work_off(int peer, Route& route) {
  try {
    while (!route.queue.empty()) {
      Outgoing& next = route.queue.front();
      if (!is_short(next.encoded)) {
        const std::vector<std::byte> notice = to_bytes(
            LongValue{next.header.kind, next.encoded.head.size(), block_bytes(next.encoded)});
        next.header.kind = FrameKind::long_value;
        co_await send_frame(peer, next.header, notice);
        co_await send_pieces(peer, next.encoded.head);
        for (const Bytes block : next.encoded.blocks) co_await send_pieces(peer, block);
      } else if (next.value) {
        co_await send_frame(peer, next.header, next.encoded.head);
      }
      while (!router_.flushed(peer)) co_await router_.writers(peer).wait("");
      const ParcelPtr value = std::move(next.value);  // Its destructor may send.
      route.queue.pop_front();
      ++route.done;
      route.progress.wake_all();
      if (route.queue.empty()) break;
    }
  } catch (const Error& error) {
    if (error.code() != Code::cancelled && router_.lost(peer) == nullptr) throw;
    const std::list<Outgoing> dropped = std::exchange(route.queue, {});
    route.progress.wake_all();
  }
}

void Courier::on_frame(int peer, const Frame& frame) {
  if (frame.header.kind == FrameKind::piece) return take_piece(peer, frame.payload);
  if (incoming_.contains(peer)) Decoder::malformed("it interrupts another");
  if (frame.header.kind != FrameKind::long_value) {
    Decoder in(frame.payload);
    ParcelPtr value = recipient_.open(peer, frame.header, in);
    if (value) in.finish();
    return recipient_.arrived(peer, frame.header, std::move(value));
  }
  const auto notice = from_bytes<LongValue>(frame.payload);
  if (notice.head_bytes == 0 || notice.head_bytes > largest_value_ ||
      notice.block_bytes > largest_value_ - notice.head_bytes) {
    Decoder::malformed("it is longer than RONDO_MAX_MESSAGE allows");
  }
  Incoming& incoming = incoming_[peer];
  incoming.header = frame.header;
  incoming.header.kind = notice.kind;
  incoming.head_left = notice.head_bytes;
  incoming.blocks_left = notice.block_bytes;
}

void Courier::take_piece(int peer, Bytes piece) {
  const auto found = incoming_.find(peer);
  if (found == incoming_.end()) Decoder::malformed("a piece belongs to nothing");
  Incoming& incoming = found->second;
  std::uint64_t& left = incoming.head_left > 0 ? incoming.head_left : incoming.blocks_left;
  if (piece.empty() || piece.size() > left) Decoder::malformed("a piece is too long");
  left -= piece.size();

  if (&left == &incoming.head_left) {
    incoming.head.insert(incoming.head.end(), piece.begin(), piece.end());
    if (left > 0) return;
    Decoder in(incoming.head, incoming.blocks_left);
    incoming.value = recipient_.open(peer, incoming.header, in);
    if (incoming.value) in.finish();
    incoming.blocks.assign(in.blocks.rbegin(), in.blocks.rend());
  } else if (incoming.value) {
    MutableBytes& block = incoming.blocks.back();
    if (piece.size() > block.size()) Decoder::malformed("a piece runs past its array");
    std::memcpy(block.data(), piece.data(), piece.size());
    block = block.subspan(piece.size());
    if (block.empty()) incoming.blocks.pop_back();
  }
  if (incoming.blocks_left > 0) return;
  const FrameHeader header = incoming.header;
  ParcelPtr value = std::move(incoming.value);
  incoming_.erase(found);
  recipient_.arrived(peer, header, std::move(value));
}

Task<> Courier::close(bool give_up) {
  if (give_up) crew_.cancel();
  const Duration limit = Loop::current().engine().limits.timeout;
  int slow = -1;
  bool overdue = false;
  TimerFor deadline([&] {
    overdue = true;
    routes_[slow].progress.wake_all();
  });
  if (limit != forever) deadline.arm_in(limit);
  std::optional<Error> failure;
  for (auto& [peer, route] : routes_) {
    slow = peer;
    while (!route.queue.empty() && !overdue && !crew_.cancelled() && !Loop::current().abandoned()) {
      co_await route.progress.wait([&] { return router_.describe_writer(slow); },
                                   Wait::OnCancel::stay);
    }
    if (overdue && !failure && !route.queue.empty()) {
      failure.emplace(Code::timeout,
                      fmt::format("this rank has ended, and has waited {} for {}", to_text(limit),
                                  router_.describe_writer(slow)),
                      std::vector{slow});
    }
  }
  deadline.disarm();
  co_await crew_.dismiss();
  if (failure) throw Error(*failure);
}

}  // namespace rondo::detail
