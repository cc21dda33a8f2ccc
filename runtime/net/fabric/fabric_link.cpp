#include <rondo/runtime/net/fabric/fabric_link.hpp>
#include <rondo/runtime/task/log.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace rondo::detail {
namespace {

// From the writer.
struct InboxWanted {
  static constexpr auto kKind = frame_kind(Protocol::link, 0);
};
/// Its payload is the header of the frame.
struct InboxWritten {
  static constexpr auto kKind = frame_kind(Protocol::link, 1);
  std::uint32_t number;
};
struct InboxReturned {
  static constexpr auto kKind = frame_kind(Protocol::link, 2);
  std::uint32_t number;
  std::uint32_t is_spoiled;  ///< By a write that was given up.
};
// From the owner.
struct InboxGranted {
  static constexpr auto kKind = frame_kind(Protocol::link, 3);
  std::uint64_t address;
  std::uint64_t key;
  std::uint32_t number;
};
struct InboxRecalled {
  static constexpr auto kKind = frame_kind(Protocol::link, 4);
};

struct ReadTicket {
  RemoteMemory place;
  FabricAddress endpoint;
};

template <class Plain>
Plain plain_from(Bytes bytes) {
  Plain value{};
  if (bytes.size() != sizeof value) throw Error(Code::protocol, "it sent a malformed frame");
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

/// Null if it cannot begin, as for want of descriptors or of memory that may be locked.
template <class Kind, class... Arguments>
std::unique_ptr<Kind> try_to_begin(Arguments&&... arguments) {
  try {
    return std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
  } catch (const Error& error) {
    log(LogLevel::debug, [&] { return fmt::format("does without RMA: {}", error.what()); });
    return nullptr;
  }
}

}  // namespace

class FabricLink::Write final : public FabricRma {
 public:
  Write(FabricLink& link, const FrameHeader& header, Bytes payload, std::uint32_t inbox)
      : FabricRma(link.parts_.initiator, payload, FI_WRITE, link.peer_.address,
                  link.free_inboxes_[inbox].value_or(RemoteMemory())),
        link_(&link),
        header_(header),
        inbox_(inbox) {
    link.free_inboxes_[inbox].reset();
    ++link.writes_;
  }
  ~Write() override { abandon(); }

  void advance() override {
    FabricRma::advance();
    if (state != State::under_way) announce();
  }
  void abandon() noexcept override {
    FabricRma::abandon();
    state = State::failed;
    announce();
  }

 private:
  void announce() {
    FabricLink* link = std::exchange(link_, nullptr);
    if (link == nullptr) return;
    --link->writes_;
    link->failed_writes_ = state == State::done ? 0 : link->failed_writes_ + (has_error() ? 1 : 0);
    if (state == State::done) {
      link->append(FrameHeader::of(InboxWritten{inbox_}), bytes_of(header_), Urgency::now);
    } else {
      link->append(FrameHeader::of(InboxReturned{inbox_, 1}), {}, Urgency::sometime);
    }
  }

  FabricLink* link_;  // While the peer has yet to hear how it went.
  FrameHeader header_;
  std::uint32_t inbox_;
};

FabricLink::FabricLink(FabricParts& parts, Socket socket, Caller caller)
    : parts_(parts), stream_(parts.messages, caller == Caller::self), socket_(std::move(socket)) {
  const FabricIntroduction own = stream_.introduction();
  if (socket_.write_some(bytes_of(own)) != sizeof own) {
    throw Error(Code::system, "a new connection has no room for a fabric address");
  }
}

FabricLink::~FabricLink() {
  for (const OwnInbox& own : own_inboxes_) {
    if (own.inbox != nullptr) parts_.inboxes.write_off(*own.inbox);
  }
}

void FabricLink::append(FrameHeader header, Bytes payload, Urgency urgency) {
  static constexpr std::array<std::byte, kStreamAlignment> kZeros{};
  header.size = payload.size();
  stream_.write(bytes_of(header));
  stream_.write(payload);
  stream_.write(Bytes(kZeros).first(round_up(payload.size(), kStreamAlignment) - payload.size()));
  if (urgency != Urgency::sometime) due_ = stream_.written();
  if (urgency == Urgency::now || payload.size() >= parts_.messages.slot_bytes()) push();
}

bool FabricLink::try_send(const FrameHeader& header, Bytes payload, Urgency urgency) {
  if (stuck_) push();
  if (stuck_) return false;
  append(header, payload, urgency);
  return true;
}

bool FabricLink::flushed() {
  if (stream_.completed() < due_) {
    push();
    parts_.messages.progress();
    push();
  }
  return stream_.completed() >= due_ && stream_.error() == 0;
}

/// A completed send may still be lost if the endpoint closes. The one proof of arrival is that the
/// peer hangs up, which it does on reading a goodbye.
bool FabricLink::delivered() {
  said_goodbye_ = true;
  return socket_->ended.has_value();
}

std::unique_ptr<Rma> FabricLink::write(const FrameHeader& header, Bytes payload) {
  constexpr int kMostFailures = 3;
  if (failed_writes_ >= kMostFailures) return nullptr;
  // The first grant can overtake the introduction.
  for (std::uint32_t inbox = 0; inbox < kInboxes && heard_ == sizeof peer_; ++inbox) {
    if (!free_inboxes_[inbox]) continue;
    std::unique_ptr<Write> made = try_to_begin<Write>(*this, header, payload, inbox);
    if (made) made->FabricRma::advance();
    return made;
  }
  if (!stuck_) append(FrameHeader::of(InboxWanted()), {}, Urgency::sometime);
  return nullptr;
}

std::unique_ptr<Rma> FabricLink::expose(Bytes bytes, std::vector<std::byte>& ticket) {
  if (!parts_.domain.can_abandon_reads) return nullptr;
  auto made = try_to_begin<FabricRma>(parts_.target, bytes, FI_REMOTE_READ);
  if (!made) return nullptr;
  const ReadTicket way{made->place(), parts_.target.opened().address()};
  ticket.assign(bytes_of(way).begin(), bytes_of(way).end());
  return made;
}

std::unique_ptr<Rma> FabricLink::read(Bytes ticket, MutableBytes place) {
  if (!parts_.domain.can_abandon_reads) return nullptr;
  const auto way = plain_from<ReadTicket>(ticket);
  return try_to_begin<FabricRma>(parts_.initiator, place, FI_READ, way.endpoint, way.place);
}

void FabricLink::grant(std::uint32_t number) {
  OwnInbox& own = own_inboxes_[number];
  own.position = kGranted;
  const RemoteMemory place = own.inbox->registration->remote(own.inbox->memory.bytes().data());
  append(FrameHeader::of(InboxGranted{place.address, place.key, number}), {}, Urgency::sometime);
  parts_.inboxes.note_use(*this);
}

FabricLink::OwnInbox& FabricLink::granted(std::uint32_t number) {
  if (number < kInboxes && own_inboxes_[number].inbox != nullptr &&
      own_inboxes_[number].position == kGranted) {
    return own_inboxes_[number];
  }
  throw Error(Code::protocol, "it used an inbox that it had not been granted");
}

void FabricLink::recall_inboxes() { append(FrameHeader::of(InboxRecalled()), {}, Urgency::now); }

void FabricLink::release(std::uint64_t position) {
  for (std::uint32_t number = 0; number < kInboxes; ++number) {
    if (own_inboxes_[number].position < position) grant(number);
  }
}

bool FabricLink::take_notice(Frame& frame) {
  switch (frame.header.kind) {
    case InboxWanted::kKind:
      for (std::uint32_t number = 0; number < kInboxes; ++number) {
        Inbox*& inbox = own_inboxes_[number].inbox;
        if (inbox != nullptr) continue;
        inbox = parts_.inboxes.take(parts_.messages.endpoint());
        if (inbox == nullptr) break;
        grant(number);
      }
      return false;
    case InboxWritten::kKind: {
      OwnInbox& own = granted(frame.header.as<InboxWritten>().number);
      const auto header = plain_from<FrameHeader>(frame.payload);
      if (header.size > kLargestFabricPayload) throw Error(Code::protocol, "a frame is too long");
      own.position = inbox_frames_++;
      frame = {header, own.inbox->memory.bytes().first(header.size), own.position};
      return true;
    }
    case InboxReturned::kKind: {
      const auto [number, is_spoiled] = frame.header.as<InboxReturned>();
      Inbox& inbox = *std::exchange(granted(number).inbox, nullptr);
      is_spoiled != 0 ? parts_.inboxes.write_off(inbox) : parts_.inboxes.give_back(inbox);
      return false;
    }
    case InboxGranted::kKind: {
      const auto [address, key, number] = frame.header.as<InboxGranted>();
      free_inboxes_[number % kInboxes] = {address, key};
      return false;
    }
    case InboxRecalled::kKind:
      for (std::uint32_t number = 0; number < kInboxes; ++number) {
        if (!std::exchange(free_inboxes_[number], std::nullopt)) continue;
        append(FrameHeader::of(InboxReturned{number, 0}), {}, Urgency::sometime);
      }
      return false;
    default: throw Error(Code::protocol, "it sent an unknown frame");
  }
}

/// Such a frame is good only until the next call. One that lies whole in a message is not copied.
bool FabricLink::take_from_stream(Frame& frame) {
  in_.release(kEverything);
  while (buffered_ == 0 || !in_.receive(frame)) {
    const Bytes bytes = stream_.peek();
    if (bytes.empty()) return false;
    quiet_polls_ = 0;
    if (buffered_ == 0 && bytes.size() >= sizeof frame.header &&
        reinterpret_cast<std::uintptr_t>(bytes.data()) % kStreamAlignment == 0) {
      std::memcpy(&frame.header, bytes.data(), sizeof frame.header);
      const std::size_t size = sizeof frame.header + round_up(frame.header.size, kStreamAlignment);
      if (size <= bytes.size()) {
        stream_.consume(size);
        frame = {frame.header, bytes.subspan(sizeof frame.header, frame.header.size), kEverything};
        return true;
      }
    }
    const MutableBytes space = in_.space();
    const std::size_t count = std::min(space.size(), bytes.size());
    std::memcpy(space.data(), bytes.data(), count);
    in_.filled(count);
    stream_.consume(count);
    buffered_ += count;
  }
  buffered_ -= sizeof frame.header + round_up(frame.payload.size(), kStreamAlignment);
  frame.position = kEverything;
  return true;
}

bool FabricLink::take_frame(Frame& frame) {
  while (take_from_stream(frame)) {
    if (frame.header.protocol() != Protocol::link || take_notice(frame)) return true;
  }
  return false;
}

bool FabricLink::receive(Frame& frame) {
  if (!socket_->expects(Socket::Event::readable)) [[unlikely]] {
    read_socket();
  }
  if (take_frame(frame)) return true;
  // What can wait goes with the notice of a write.
  if (writes_ == 0 || stream_.completed() < due_) push();
  // One look at the queue serves all links, so it is taken by the first that has seen the last.
  if (round_ == parts_.messages.round()) parts_.messages.progress();
  round_ = parts_.messages.round();
  if (stuck_) push();
  if (take_frame(frame)) return true;
  if (broken()) [[unlikely]] {
    linger();
  }
  return false;
}

bool FabricLink::prepare_sleep(bool wants_room) {
  push();
  if (stream_.has_arrivals() || (wants_room && has_room())) return false;
  if (!socket_->ended && !socket_->expects(Socket::Event::readable)) return false;
  if (stream_.completed() < stream_.written() || stuck_ || broken()) {
    parts_.messages.endpoint().queue().wake_soon();
  }
  return parts_.messages.prepare_sleep() && parts_.initiator.prepare_sleep() &&
         parts_.target.prepare_sleep();
}

void FabricLink::end_sleep() {
  parts_.messages.endpoint().queue().end_sleep();
  parts_.initiator.end_sleep();
  parts_.target.end_sleep();
}

void FabricLink::trim() {
  in_.trim();
  stream_.trim();
  parts_.cache.drop_stale();
}

void FabricLink::read_socket() {
  if (socket_->ended) return;
  if (heard_ < sizeof peer_) {
    heard_ += socket_->read_some(mutable_bytes_of(peer_).subspan(heard_));
    if (heard_ == sizeof peer_) stream_.meet(peer_);
  } else if (std::byte extra{}; socket_->read_some(mutable_bytes_of(extra)) != 0) {
    throw Error(Code::protocol, "it sent more than its fabric address");
  }
  if (!socket_->ended) socket_->expect(Socket::Event::readable);
}

/// News of the end can overtake the peer's last messages, so it is believed only after a quiet
/// spell. A rank that has said goodbye has no use for them.
void FabricLink::linger() {
  constexpr Duration kLingerTime = std::chrono::milliseconds(30);
  constexpr int kLingerPolls = 16;
  const Duration now = Loop::current().now();
  if (quiet_polls_++ == 0) quiet_since_ = now;
  const bool waited = quiet_polls_ > kLingerPolls && now - quiet_since_ > kLingerTime;
  if (!waited && !(said_goodbye_ && socket_->ended)) return;
  verdict_ = socket_->ended
                 ? how_it_ended(*socket_)
                 : fmt::format("cannot be reached through the provider {}: {}",
                               parts_.domain.provider(), libfabric().strerror(stream_.error()));
}

}  // namespace rondo::detail
