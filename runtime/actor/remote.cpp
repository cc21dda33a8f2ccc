#include <rondo/runtime/actor/calls.hpp>
#include <rondo/runtime/actor/remote.hpp>
#include <rondo/runtime/task/engine.hpp>

#include <fmt/core.h>

namespace rondo::detail {
namespace {

struct MailboxCredit {
  static constexpr auto kKind = frame_kind(Protocol::actors, 4);
  std::uint64_t bytes;
  std::uint32_t messages;
};
struct ActorGone {
  static constexpr auto kKind = frame_kind(Protocol::actors, 5);
  std::uint64_t late_tell;  // The key of one that came too late, or 0.
};
/// It carries what is wrong with the message.
struct MessageRefused {
  static constexpr auto kKind = frame_kind(Protocol::actors, 6);
  std::uint64_t key;
  std::uint64_t request;
};
struct SlotMoved {
  static constexpr auto kKind = frame_kind(Protocol::actors, 7);
  std::uint64_t request;
  std::uint32_t hops;
  int holder;
};

void announce_move(Engine& engine, ReplyTo slot, int holder) {
  if (engine.failure()) return;  // The message may never leave.
  engine.network->router.post(slot.rank,
                              FrameHeader::of(SlotMoved{slot.request, slot.hops + 1, holder}));
}

/// Another rank's slot can be lost on its way to `holder`, which would then never know of it. So
/// the asker depends on this rank until a question that follows the slot has been answered.
Task<> escort(Actors& actors, ReplyTo slot, int holder) {
  constexpr std::uint64_t kNoActor = 1;
  try {
    co_await Yield();
    const Result<> arrived =
        co_await await_end({holder, 1, kNoActor}, Ending::none, Wait::Kind::quiet);
    if (!arrived) co_return actors.answer_with_error(slot, arrived.error());
  } catch (const Error& error) {
    // A rank that is finishing waits until its messages have left.
    if (error.code() != Code::cancelled) throw;
  }
  announce_move(actors.engine(), slot, holder);
}

}  // namespace

RemoteActors::RemoteActors(Actors& actors, Network& network)
    : actors_(actors),
      engine_(actors.engine()),
      network_(network),
      values_(engine_, network, *this) {
  network.router.attach(Protocol::actors, *this);
  actors.remote = this;
}

void RemoteActors::share_mailboxes_among(int ranks) {
  window_bytes_ =
      std::max(Mailbox::kMostBytes / std::max(1, ranks - 1), std::uint64_t{kLargestPayload});
}

RemoteActors::Window& RemoteActors::window(const Key& key) {
  if (const auto found = windows_.find(key); found != windows_.end()) return found->second;
  if (spare_window_.empty()) return windows_[key];
  spare_window_.key() = key;
  spare_window_.mapped().has_told = false;
  return windows_.insert(std::move(spare_window_)).position->second;
}

void RemoteActors::retire_if_idle(const Key& key) {
  const auto found = windows_.find(key);
  if (found != windows_.end() && found->second.in_flight.is_empty() &&
      found->second.senders.empty()) {
    spare_window_ = windows_.extract(found);
  }
}

std::uint64_t RemoteActors::dispatch(Address to, Window& window, EnvelopePtr message) {
  const FrameHeader header = FrameHeader::of(
      Message{message->type->key, message->reply_to.request, message->type->schema}, to.id);
  const std::type_info* told = message->reply_to ? nullptr : message->type->message.info;
  window.in_flight.take({1, 0});
  try {
    const auto [bytes, ticket] = values_.send(to.rank, header, std::move(message));
    window.in_flight.take({0, bytes});
    if (told != nullptr) {
      window.has_told = true;
      network_.deliveries[to.rank].count_sent(told);
    }
    return ticket;
  } catch (...) {
    take_credit({to.rank, to.id}, {1, 0});
    throw;
  }
}

Task<> RemoteActors::send(Address to, EnvelopePtr message) {
  const Key key(to.rank, to.id);
  const auto usable = [&] { return network_.lost(to.rank) == nullptr && !known_gone(key); };
  Window& open = window(key);
  // Those who wait are served in order: each one, on leaving, wakes the next.
  if (!open.senders.empty() || !has_room(open, to)) {
    Sender sender;
    open.senders.push_back(sender);
    const Router::WaitingFor waiting(network_.router, to.rank);
    std::exception_ptr failure;
    try {
      while (usable() && (&open.senders.front() != &sender || !has_room(open, to))) {
        co_await sender.turn.wait([&] {
          return fmt::format("room in the mailbox of {} on rank {}",
                             name_of(*message->type->actor.info), to.rank);
        });
      }
    } catch (...) {
      failure = std::current_exception();
    }
    sender.unlink();
    open.wake_first();
    if (failure) {
      retire_if_idle(key);
      std::rethrow_exception(failure);
    }
  }
  const bool asks = static_cast<bool>(message->reply_to);  // Then the wait for the answer will do.
  try {
    if (!usable()) {
      retire_if_idle(key);
      if (const Error* gone = network_.lost(to.rank)) throw Error(*gone);
      throw actors_.stopped_error(to, message->type->actor);
    }
    const std::uint64_t ticket = dispatch(to, open, std::move(message));
    if (ticket != 0 && !asks) co_await values_.sent(to.rank, ticket);
  } catch (const Error& error) {
    if (!asks) observe(to, error);
    throw;
  }
}

void RemoteActors::observe(Address to, const Error& error) {
  if (error.code() == Code::stopped) observe_stop(to);
  if (error.code() == Code::rank_finished) {
    engine_.unobserved->observe(UnobservedErrors::Cause::end_of(to.rank));
  }
}

void RemoteActors::observe_stop(Address actor) {
  if (actor.rank == engine_.id) return;
  engine_.unobserved->observe(UnobservedErrors::Cause::actor(actor.rank, actor.id));
}

std::vector<int> RemoteActors::ranks_with_tells_in_flight() const {
  std::vector<int> ranks;
  for (const auto& [key, open] : windows_) {
    if (open.has_told && (ranks.empty() || ranks.back() != key.first)) ranks.push_back(key.first);
  }
  return ranks;
}

Task<> RemoteActors::close(bool give_up) {
  co_await values_.close(give_up);
  for (auto& [key, open] : windows_) write_off(key, open);
}

void RemoteActors::write_off(const Key& key, Window& window) {
  if (known_gone(key) && std::exchange(window.has_told, false)) {
    network_.deliveries[key.first].take_back(window.in_flight.messages());
  }
}

std::optional<Refusal> RemoteActors::try_send(Address to, EnvelopePtr& message) {
  if (const Error* gone = network_.lost(to.rank)) {
    observe(to, *gone);
    return Refusal::rank_lost;
  }
  if (known_gone({to.rank, to.id})) {
    observe_stop(to);
    return Refusal::stopped;
  }
  Window& open = window({to.rank, to.id});
  if (!open.senders.empty() || !has_room(open, to)) return Refusal::mailbox_full;
  dispatch(to, open, std::move(message));
  return std::nullopt;
}

void RemoteActors::take_credit(const Key& key, Credit credit) {
  if (network_.lost(key.first) != nullptr) return;
  const auto found = windows_.find(key);
  if (found == windows_.end()) return CreditWindow().give_back(credit);
  Window& open = found->second;
  open.in_flight.give_back(credit);
  open.wake_first();
  if (open.in_flight.is_empty() && open.senders.empty()) spare_window_ = windows_.extract(found);
}

void RemoteActors::owe_credit(int peer, std::uint64_t actor, std::uint64_t bytes) {
  constexpr std::size_t kLookBack = 8;
  for (std::size_t i = owed_.size(); i > 0 && i + kLookBack > owed_.size(); --i) {
    if (Owed& owed = owed_[i - 1]; owed.peer == peer && owed.actor == actor) {
      owed.credit += {1, bytes};
      return;
    }
  }
  owed_.push_back({peer, actor, {1, bytes}});
}

void RemoteActors::pay_all() {
  for (const Owed& owed : owed_) {
    const MailboxCredit paid{owed.credit.bytes, owed.credit.messages};
    network_.router.post(owed.peer, FrameHeader::of(paid, owed.actor));
  }
  owed_.clear();
}

void RemoteActors::report_gone(std::uint64_t actor, const Envelope& message, bool was_accepted) {
  const std::uint64_t late_tell = was_accepted || message.reply_to ? 0 : message.type->key;
  network_.router.post(message.remote_sender, FrameHeader::of(ActorGone{late_tell}, actor));
  owe_credit(message.remote_sender, actor, message.bytes);
}

void RemoteActors::on_gone(int peer, const FrameHeader& header) {
  const Key key(peer, header.channel);
  gone_[header.channel % gone_.size()] = key;
  if (const auto found = windows_.find(key); found != windows_.end()) {
    found->second.wake_first();
  }
  const auto [late_tell] = header.as<ActorGone>();
  const MessageType* late = late_tell != 0 ? MessageType::find(late_tell, nullptr) : nullptr;
  if (late == nullptr) return;
  network_.deliveries[peer].take_back(1);
  const Error stopped = actors_.stopped_error({peer, 0, header.channel}, late->actor);
  engine_.unobserved->add(
      UnobservedErrors::Cause::actor(peer, header.channel),
      {Code::stopped,
       fmt::format("a tell of {} was dropped: {}", name_of(*late->message.info), stopped.what())});
}

void RemoteActors::send_answer(std::uint8_t kind, ReplyTo asker, EnvelopePtr value) {
  if (asker.rank < 0 || asker.rank >= engine_.numbered || network_.lost(asker.rank) != nullptr) {
    return;
  }
  Owed paid{};
  if (!owed_.empty() && owed_.back().peer == asker.rank) {
    paid = owed_.back();
    owed_.pop_back();
  }
  FrameHeader header =
      FrameHeader::of(Answer{asker.request, paid.credit.bytes, paid.credit.messages}, paid.actor);
  header.kind = kind;
  try {
    values_.send(asker.rank, header, std::move(value));
  } catch (...) {
    if (paid.credit.messages > 0) owed_.push_back(paid);
    throw;
  }
}

void RemoteActors::answer(ReplyTo asker, EnvelopePtr value) {
  try {
    send_answer(Answer::kKind, asker, std::move(value));
  } catch (...) {
    answer_with_error(asker, to_error(std::current_exception()));
  }
}

void RemoteActors::answer_with_error(ReplyTo asker, const Error& error) {
  send_answer(Answer::kFailedKind, asker, box<Error>(error));
}

void RemoteActors::slot_left(ReplyTo slot, int peer) {
  if (slot.rank == engine_.id) return follow_slot(slot.request, slot.hops + 1, peer);
  if (slot.rank < 0 || slot.rank >= engine_.numbered) return;
  if (engine_.is_ending) return announce_move(engine_, slot, peer);
  actors_.run_in_background(escort(actors_, slot, peer), "passing on a Reply");
}

void RemoteActors::follow_slot(std::uint64_t request, std::uint32_t hops, int holder) {
  PendingAsk* ask = actors_.asks().find(request);
  if (ask == nullptr || hops <= ask->hops) return;
  ask->hops = hops;
  ask->answerer = holder;
  if (holder == engine_.id) return;
  network_.router.open(holder);
  if (const Error* gone = network_.lost(holder)) ask->settle(*gone);
}

void RemoteActors::refuse(int peer, const FrameHeader& header, const std::string& why) {
  const auto message = header.as<Message>();
  network_.router.post(
      peer, FrameHeader::of(MessageRefused{message.key, message.request}, header.channel),
      to_bytes(why.substr(0, 1024)));
}

void RemoteActors::on_refusal(int peer, const Frame& frame) {
  const auto [key, request] = frame.header.as<MessageRefused>();
  const MessageType* type = MessageType::find(key, nullptr);
  if (type == nullptr) throw Error(Code::protocol, "it refused a message that was never sent");
  const Error error(Code::mismatch,
                    fmt::format("rank {} cannot take {} for {} from rank {}: {}", peer,
                                name_of(*type->message.info), name_of(*type->actor.info),
                                engine_.id, from_bytes<std::string>(frame.payload)),
                    {engine_.id, peer});
  if (request == 0) return engine_.fail(error);
  actors_.answer_with_error({engine_.id, 0, request}, error);
}

EnvelopePtr RemoteActors::open_message(int peer, const FrameHeader& header, Decoder& in) {
  const Actor* actor = actors_.find(header.channel);
  const ActorType* actor_type = actor != nullptr ? &actor->type() : nullptr;
  const auto sent = header.as<Message>();
  if (last_type_ == nullptr || last_type_->key != sent.key || &last_type_->actor != actor_type) {
    last_type_ = MessageType::find(sent.key, actor_type);
  }
  const MessageType* type = last_type_;
  if (type == nullptr) {
    refuse(peer, header,
           "its program never sends such a message, and so has no handler ready; "
           "build both ranks from the same source");
  } else if (type->schema != sent.schema) {
    refuse(peer, header, "the two were built with different definitions of it or of its answer");
  } else if (actor != nullptr && actor_type != &type->actor &&
             *actor_type->info != *type->actor.info) {
    refuse(peer, header, "the ActorRef is another job's, and here refers to " + actor->name());
  } else {
    try {
      EnvelopePtr message = type->message.decode(in);
      message->type = type;
      return message;
    } catch (...) {
      const Error error = to_error(std::current_exception());
      if (error.code() == Code::protocol) {
        refuse(peer, header, error.what());
      } else {  // Not the sender's fault, which will hear that this rank has failed.
        engine_.fail(
            Error(error.code(), fmt::format("cannot take {} from rank {}: {}",
                                            name_of(*type->message.info), peer, error.what())));
      }
    }
  }
  return nullptr;
}

EnvelopePtr RemoteActors::open(int peer, const FrameHeader& header, Decoder& in) {
  if (header.kind == Message::kKind) return open_message(peer, header, in);
  if (header.kind == Answer::kFailedKind) return Box<Error>::decode(in);
  if (header.kind != Answer::kKind) refuse_unknown_frame();
  PendingAsk* ask = actors_.asks().find(header.as<Answer>().request);
  try {
    return ask != nullptr ? ask->type.answer.decode(in) : nullptr;
  } catch (...) {
    ask->settle(to_error(std::current_exception()));
    return nullptr;
  }
}

void RemoteActors::arrived(int peer, const FrameHeader& header, EnvelopePtr value,
                           std::uint64_t bytes) {
  if (header.kind == Message::kKind) {
    if (!value) return owe_credit(peer, header.channel, bytes);
    value->bytes = bytes;
    value->remote_sender = peer;
    if (const auto request = header.as<Message>().request) value->reply_to = {peer, 0, request};
    return actors_.take_from_afar(header.channel, std::move(value));
  }
  const auto answer = header.as<Answer>();
  if (answer.messages != 0) take_credit({peer, header.channel}, {answer.messages, answer.bytes});
  const ReplyTo asker{engine_.id, 0, answer.request};
  if (header.kind == Answer::kFailedKind) {
    actors_.answer_with_error(asker, unbox<Error>(*value));
  } else if (value) {
    actors_.answer(asker, std::move(value));
  }
}

void RemoteActors::on_frame(int peer, const Frame& frame) {
  const FrameHeader& header = frame.header;
  switch (header.kind) {
    case MailboxCredit::kKind: {
      const auto [bytes, messages] = header.as<MailboxCredit>();
      return take_credit({peer, header.channel}, {messages, bytes});
    }
    case MessageRefused::kKind: return on_refusal(peer, frame);
    case ActorGone::kKind: return on_gone(peer, header);
    case SlotMoved::kKind: {
      const auto [request, hops, holder] = header.as<SlotMoved>();
      if (holder < 0 || holder >= engine_.numbered) {
        throw Error(Code::protocol, "it named a rank that does not exist");
      }
      return follow_slot(request, hops, holder);
    }
    default: return values_.on_frame(peer, frame);
  }
}

void RemoteActors::on_lost(int peer, const Error& cause) {
  values_.on_lost(peer);
  for (auto it = windows_.lower_bound({peer, 0});
       it != windows_.end() && it->first.first == peer;) {
    write_off(it->first, it->second);
    it->second.in_flight = {};
    it->second.wake_first();
    it = it->second.senders.empty() ? windows_.erase(it) : std::next(it);
  }
  actors_.asks().for_each([&](PendingAsk& ask) {
    if (ask.answerer == peer) ask.settle(cause);
  });
}

}  // namespace rondo::detail
